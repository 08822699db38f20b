// Package interpreter runs DuckDB SQL over a few rows in Go, in less time than
// DuckDB needs to plan it.
//
// It knows nothing of MySQL: the translator's SQL and Go functions carry that
// meaning, here as in DuckDB. And it knows only the plainest of that SQL. It
// declines all else, as it does a number beyond 64 bits, a function that fails,
// and too much work. Nothing has been sent by then, so DuckDB can start afresh.
package interpreter

import (
	"context"
	"errors"
	"iter"
	"slices"
	"unsafe"

	"shim/reconstruct/schema"
)

// ErrDeclined leaves a query to DuckDB.
var ErrDeclined = errors.New("the interpreter declines the query")

// The limits of one run lie about where DuckDB becomes the faster.
const (
	// MostRows is for each table.
	MostRows = 5000
	// mostSteps counts each operation on each row.
	mostSteps = 400_000
	mostBytes = 4 << 20
)

// Query is one SELECT of the tables r0, r1, ..., whose columns are c0, c1, ... It is otherwise as engine.Query.
type Query struct {
	SQL   string
	Types []schema.Type
	Funcs []schema.Func
}

// Rows are a table's.
type Rows = iter.Seq2[schema.Row, error]

// Program is a compiled Query. It is for one goroutine.
type Program struct {
	machine
	result relation
	tokens int
}

// Compile returns ErrDeclined for SQL that it does not know.
func Compile(query Query, tables []*schema.Table) (*Program, error) {
	p := &Program{machine: machine{bytes: mostBytes}}
	c := &compiler{machine: &p.machine, tokens: lex(query.SQL), funcs: query.Funcs, defs: tables}
	p.result, p.tokens = c.selection(), len(c.tokens)
	stored := func(result column, want schema.Type) bool { return result.holds(&want) }
	if p.err != nil || c.peek() != "" || !slices.EqualFunc(p.result.columns, query.Types, stored) {
		return nil, ErrDeclined
	}
	return p, nil
}

// Run returns the whole result, a table's error, or ErrDeclined.
func (p *Program) Run(ctx context.Context, tables []Rows) ([]schema.Row, error) {
	p.machine = machine{ctx: ctx, tables: tables, steps: mostSteps, bytes: mostBytes}
	rows := p.result.rows()
	err := p.err
	p.machine = machine{bytes: p.bytes}
	return rows, err
}

// Weight estimates the bytes that the program holds, among them what is left of its last run.
func (p *Program) Weight() int { return 128*p.tokens + 2*(mostBytes-p.bytes) }

// machine is the state of a run. Its first failure sticks, and what is computed after it is dropped.
type machine struct {
	ctx    context.Context
	tables []Rows
	err    error
	// steps and bytes are what is left of the limits.
	steps, bytes int

	cells []schema.Value
	arena []byte
}

var null = schema.Value{Null: true}

func (m *machine) decline() schema.Value {
	if m.err == nil {
		m.err = ErrDeclined
	}
	return null
}

// afford takes steps from the limit before they are made, and tells whether the run goes on.
func (m *machine) afford(steps int) bool {
	if m.steps -= steps; m.steps < 0 {
		m.decline()
	}
	return m.running()
}

func (m *machine) running() bool {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	return m.err == nil
}

func (m *machine) newRow(width int) schema.Row {
	if m.bytes -= width * int(unsafe.Sizeof(null)); m.bytes < 0 {
		m.decline()
	}
	if len(m.cells)+width > cap(m.cells) {
		m.cells = make([]schema.Value, 0, max(8*width, min(2*cap(m.cells), 2048)))
	}
	start := len(m.cells)
	m.cells = m.cells[:start+width]
	return m.cells[start : start+width : start+width]
}

// keep returns a value with a copy of some bytes.
func (m *machine) keep(data []byte) schema.Value {
	if m.bytes -= len(data); m.bytes < 0 {
		return m.decline()
	}
	if m.arena == nil || len(m.arena)+len(data) > cap(m.arena) {
		m.arena = make([]byte, 0, max(len(data), 512, min(2*cap(m.arena), 64<<10)))
	}
	m.arena = append(m.arena, data...)
	return schema.Value{Bytes: slices.Clip(m.arena[len(m.arena)-len(data):])}
}
