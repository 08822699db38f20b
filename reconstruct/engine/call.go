package engine

import (
	"context"
	"sync"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"shim/reconstruct/schema"
)

// function is one of a query's, with what its threads keep from one chunk to the next.
type function struct {
	schema.Func
	memos, intFuncs sync.Pool
}

// call is one function's work on one chunk.
type call struct {
	*function
	columns    []column
	skipsNulls bool
	out        *writer

	args    schema.Row
	scratch []byte
	// result is that of the last row that was computed.
	result schema.Value
}

const (
	spareArgs = 8
	// manyRows are worth the making of a memo or an IntFunc.
	manyRows = 32
)

func (r *run) call(index int, columns []column, size int, output duckdb.Vector) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	out, err := newWriter(output)
	if err != nil {
		return err
	}
	defer out.free()
	c := &call{
		function: &r.functions[max(index, ^index)], columns: columns, skipsNulls: index < 0, out: out,
		args: make(schema.Row, len(columns), len(columns)+spareArgs), scratch: make([]byte, 0, 1024),
	}
	if err := c.fill(size); err != nil {
		return err
	}
	return out.flush()
}

func (c *call) fill(size int) error {
	if size >= manyRows && c.NewIntFunc != nil {
		return c.fillInts(size)
	}
	if size >= manyRows && fitsMemo(c.columns) {
		m, _ := c.memos.Get().(*memo)
		if m == nil {
			m = new(memo)
		}
		defer c.memos.Put(m)
		if m.resting--; m.resting < 0 {
			return m.fill(c, size)
		}
	}
	for i := range size {
		if err := c.row(i); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) fillInts(size int) error {
	f, _ := c.intFuncs.Get().(schema.IntFunc)
	if f == nil {
		f = c.NewIntFunc()
	}
	defer c.intFuncs.Put(f)
	in, out := &c.columns[0], c.out.data
	for i := range size {
		if !in.isNull(i) {
			if n, ok := f(in.integer(i)); ok {
				*cell[int64](out, i) = n
				continue
			}
		}
		if err := c.row(i); err != nil {
			return err
		}
	}
	return nil
}

// row computes and writes one result.
func (c *call) row(i int) (err error) {
	switch {
	case c.Test != nil && !c.columns[0].isNull(i):
		c.result.Null, c.result.Int = false, 0
		if c.Test(c.columns[0].text(i), c.scratch) {
			c.result.Int = 1
		}
		c.out.writeInt(i, c.result.Int)
		return nil
	case c.Append != nil && !c.columns[0].isNull(i):
		start := len(c.out.arena)
		arena, err := c.Append(c.out.arena, c.columns[0].text(i))
		if err != nil {
			return err
		}
		c.out.arena, c.result.Null, c.result.Bytes = arena, false, arena[start:]
		return c.out.takeFromArena(i, start)
	}
	for n := range c.columns {
		if c.columns[n].read(i, &c.args[n]); c.skipsNulls && c.args[n].Null {
			c.result = schema.Value{Null: true}
			return c.out.write(i, &c.result)
		}
	}
	if c.result, err = c.Compute(c.args, c.scratch); err != nil {
		return err
	}
	return c.out.write(i, &c.result)
}
