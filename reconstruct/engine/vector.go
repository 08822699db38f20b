package engine

import (
	"fmt"
	"sync"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"shim/reconstruct/schema"
)

// layout is how a vector's cells lie in DuckDB's memory.
type layout uint8

const (
	int8s layout = iota
	int16s
	int32s
	int64s // also unsigned numbers and doubles, whose stored form is their bits
	texts
	numberLists
)

// inlineLength is the longest text that DuckDB keeps inside its cell.
const inlineLength = 12

// textCell is duckdb_string_t. Past inlineLength, body is a four-byte prefix and a pointer.
type textCell struct {
	length uint32
	body   [inlineLength]byte
}

func (c *textCell) bytes() []byte {
	if c.length <= inlineLength {
		return c.body[:c.length:c.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&c.body[4])), c.length)
}

// listCell is duckdb_list_entry.
type listCell struct{ offset, length uint64 }

// column reads one flat vector in place, without a call into C for each cell.
type column struct {
	layout   layout
	id       duckdb.Type
	scale    int
	data     unsafe.Pointer
	validity unsafe.Pointer
	elements unsafe.Pointer
}

func cell[T any](data unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(i)*unsafe.Sizeof(zero)))
}

func readChunk(chunk duckdb.DataChunk) (columns []column, size int, err error) {
	columns = make([]column, duckdb.DataChunkGetColumnCount(chunk))
	for i := range columns {
		if columns[i], err = readVector(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i))); err != nil {
			return nil, 0, err
		}
	}
	return columns, int(duckdb.DataChunkGetSize(chunk)), nil
}

func readVector(vector duckdb.Vector) (column, error) {
	logical := duckdb.VectorGetColumnType(vector)
	defer duckdb.DestroyLogicalType(&logical)
	c := column{id: duckdb.GetTypeId(logical), data: duckdb.VectorGetData(vector), validity: duckdb.VectorGetValidity(vector)}
	physical := c.id
	if c.id == duckdb.TypeDecimal {
		physical, c.scale = duckdb.DecimalInternalType(logical), int(duckdb.DecimalScale(logical))
	}
	switch physical {
	case duckdb.TypeBoolean, duckdb.TypeTinyInt:
		c.layout = int8s
	case duckdb.TypeSmallInt:
		c.layout = int16s
	case duckdb.TypeInteger, duckdb.TypeSQLNull:
		c.layout = int32s
	case duckdb.TypeBigInt, duckdb.TypeUBigInt, duckdb.TypeDouble:
		c.layout = int64s
	case duckdb.TypeVarchar, duckdb.TypeBlob:
		c.layout = texts
	case duckdb.TypeList:
		elements, err := readVector(duckdb.ListVectorGetChild(vector))
		if err != nil || elements.layout != int64s {
			return c, fmt.Errorf("a list of DuckDB's type %d has no stored form", elements.id)
		}
		c.layout, c.elements = numberLists, elements.data
	default:
		return c, fmt.Errorf("DuckDB's type %d has no stored form", physical)
	}
	return c, nil
}

// holds tells whether the cells mean what the stored form of t means.
func (c *column) holds(t *schema.Type) bool {
	switch {
	case t.InBytes():
		return c.layout == texts
	case t.Kind == schema.Float || t.Kind == schema.Double:
		return c.id == duckdb.TypeDouble
	case t.Kind == schema.Decimal:
		return c.id == duckdb.TypeDecimal && c.scale == t.Scale
	}
	return c.layout <= int64s && c.id != duckdb.TypeDouble && c.id != duckdb.TypeDecimal
}

func (c *column) isNull(i int) bool {
	return c.validity != nil && *cell[uint64](c.validity, i>>6)&(1<<(i&63)) == 0
}

func (c *column) read(i int, into *schema.Value) {
	if c.isNull(i) {
		*into = schema.Value{Null: true}
		return
	}
	switch c.layout {
	case texts:
		*into = schema.Value{Bytes: c.text(i)}
	case numberLists:
		list := cell[listCell](c.data, i)
		*into = schema.Value{Bytes: unsafe.Slice(cell[byte](c.elements, int(list.offset)*8), list.length*8)}
	default:
		*into = schema.Value{Int: c.integer(i)}
	}
}

func (c *column) text(i int) []byte { return cell[textCell](c.data, i).bytes() }

func (c *column) integer(i int) int64 {
	switch c.layout {
	case int64s:
		return *cell[int64](c.data, i)
	case int32s:
		return int64(*cell[int32](c.data, i))
	case int16s:
		return int64(*cell[int16](c.data, i))
	default:
		return int64(*cell[int8](c.data, i))
	}
}

// writer fills a function's result vector. Long texts gather in arena and go to
// DuckDB as one, whose parts the cells then point at: one call into C for many cells.
type writer struct {
	column
	vector  duckdb.Vector
	arena   []byte
	pending []int
}

const arenaSize = 256 << 10

var writers = sync.Pool{New: func() any { return new(writer) }}

func newWriter(vector duckdb.Vector) (*writer, error) {
	c, err := readVector(vector)
	w := writers.Get().(*writer)
	*w = writer{column: c, vector: vector, arena: w.arena[:0], pending: w.pending[:0]}
	return w, err
}

func (w *writer) free() {
	if cap(w.arena) <= 2*arenaSize {
		writers.Put(w)
	}
}

func (w *writer) write(i int, v *schema.Value) error {
	switch {
	case v.Null:
		if w.validity == nil {
			duckdb.VectorEnsureValidityWritable(w.vector)
			w.validity = duckdb.VectorGetValidity(w.vector)
		}
		*cell[uint64](w.validity, i/64) &^= 1 << (i % 64)
	case w.layout != texts:
		w.writeInt(i, v.Int)
	default:
		start := len(w.arena)
		w.arena = append(w.arena, v.Bytes...)
		return w.takeFromArena(i, start)
	}
	return nil
}

func (w *writer) writeInt(i int, n int64) {
	if w.layout == int8s {
		*cell[bool](w.data, i) = n != 0
	} else {
		*cell[int64](w.data, i) = n
	}
}

// takeFromArena writes the text that lies in the arena from start on.
func (w *writer) takeFromArena(i, start int) error {
	text, result := cell[textCell](w.data, i), w.arena[start:]
	*text = textCell{length: uint32(len(result))}
	if len(result) <= inlineLength {
		copy(text.body[:], result)
		w.arena = w.arena[:start]
		return nil
	}
	*(*[4]byte)(text.body[:]) = [4]byte(result)
	if w.pending = append(w.pending, i); len(w.arena) >= arenaSize {
		return w.flush()
	}
	return nil
}

func (w *writer) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	first := cell[textCell](w.data, w.pending[0])
	length := first.length
	if err := assignText(w.vector, w.pending[0], w.arena); err != nil {
		return err
	}
	first.length = length
	address := *(*uintptr)(unsafe.Pointer(&first.body[4]))
	for _, i := range w.pending {
		text := cell[textCell](w.data, i)
		*(*uintptr)(unsafe.Pointer(&text.body[4])) = address
		address += uintptr(text.length)
	}
	w.arena, w.pending = w.arena[:0], w.pending[:0]
	return nil
}
