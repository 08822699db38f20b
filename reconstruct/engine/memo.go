package engine

import (
	"unsafe"

	"shim/reconstruct/schema"
)

// memo remembers a function's results for one thread. Reports apply their
// functions to days, regions and states, of which a million rows have few.
type memo struct {
	entries [1 << memoBits]memoEntry
	// resting counts the chunks for which a memo that missed too often is left out.
	resting int
}

// memoEntry is keyed by the cells themselves: two numbers, or one short text.
type memoEntry struct {
	first, second uint64
	used          bool
	// inCell tells that cell is the result: a text as DuckDB holds it, or a number, which one call may want as a BIGINT and another as a BOOLEAN.
	inCell bool
	cell   [2]uint64
	result schema.Value
}

const (
	memoBits      = 10
	memoRest      = 32
	longestMemoed = 256
)

func fitsMemo(columns []column) bool {
	switch len(columns) {
	case 1:
		return columns[0].layout == int64s || columns[0].layout == texts
	case 2:
		return columns[0].layout == int64s && columns[1].layout == int64s
	}
	return false
}

// fill writes the result of each row, and has the call compute those that it does not remember.
func (m *memo) fill(c *call, size int) error {
	w, x, y := c.out, &c.columns[0], &c.columns[len(c.columns)-1]
	firsts, seconds, stride, ofTexts := x.data, y.data, 1, x.layout == texts
	if ofTexts {
		seconds, stride = unsafe.Add(firsts, 8), 2
	}
	misses, toTexts := 0, w.layout == texts
	for i := range size {
		first, second := *cell[uint64](firsts, i*stride), *cell[uint64](seconds, i*stride)
		keyed := !x.isNull(i) && !y.isNull(i) && (!ofTexts || cell[textCell](firsts, i).length <= inlineLength)
		entry := &m.entries[(first*0x9E3779B97F4A7C15+second*0xC2B2AE3D27D4EB4F)>>(64-memoBits)]
		switch {
		case !keyed || !entry.used || entry.first != first || entry.second != second:
			misses++
			if err := c.row(i); err != nil {
				return err
			}
			if keyed && len(c.result.Bytes) <= longestMemoed {
				entry.first, entry.second = first, second
				entry.keep(&c.result, w, i)
			}
		case !entry.inCell:
			if err := w.write(i, &entry.result); err != nil {
				return err
			}
		case toTexts:
			*cell[[2]uint64](w.data, i) = entry.cell
		default:
			w.writeInt(i, int64(entry.cell[0]))
		}
	}
	if misses > size*3/4 {
		m.resting = memoRest
	}
	return nil
}

// keep remembers the result that was just written to a row.
func (e *memoEntry) keep(result *schema.Value, w *writer, row int) {
	e.used, e.inCell = true, !result.Null && len(result.Bytes) <= inlineLength
	switch {
	case !e.inCell:
		e.result = schema.Value{Null: result.Null, Int: result.Int, Bytes: append(e.result.Bytes[:0], result.Bytes...)}
	case w.layout == texts:
		e.cell = *cell[[2]uint64](w.data, row)
	default:
		e.cell[0] = uint64(result.Int)
	}
}
