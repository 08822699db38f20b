package answer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"shim/reconstruct/interpreter"
	"shim/reconstruct/schema"
	"shim/sqlrewrite"
)

// This file answers a computed query on a few rows. DuckDB would take far longer just to plan it.

// seemsFew guesses, without reading a row, whether a plan needs few of a table's.
func seemsFew(ctx context.Context, in input, plan *sqlrewrite.Plan) bool {
	part := &plan.Part
	return !plan.Big && (in.snapshot == nil || part.Ends || 0 < part.First && part.First <= interpreter.MostRows ||
		in.snapshot.EstimateIn(ctx, part.Ranges) <= interpreter.MostRows)
}

// compile returns the plan for the interpreter, or nil if that does not know its SQL or its tables look too large.
func (p *planned) compile(ctx context.Context, inputs []input) *interpreter.Program {
	if slices.ContainsFunc(inputs, func(in input) bool { return !seemsFew(ctx, in, p.Plan) }) {
		return nil
	}
	if p.program == nil {
		if query, err := p.Query(nil); err == nil {
			p.program, _ = interpreter.Compile(interpreter.Query(query), defsOf(inputs)) // DuckDB takes what it declines
		}
	}
	return p.program
}

// interpret returns the plan's whole result, or nil if it is for DuckDB to compute.
func (p *planned) interpret(ctx context.Context, inputs []input) rows {
	plan, compiled := p.Plan, p.compile(ctx, inputs)
	if compiled == nil {
		return nil
	}
	tables := make([]rows, len(inputs))
	for i, in := range inputs {
		switch {
		case in.snapshot != nil:
			tables[i] = partOf(ctx, in, &plan.Part)
		case in.diff != nil:
			tables[i] = byEvent(in.diff.rows(ctx, plan, i))
		default:
			tables[i] = in.state
		}
	}
	var result []schema.Row
	var err error
	if plan.Part.First == 0 || inputs[0].snapshot == nil {
		result, err = compiled.Run(ctx, tables)
	} else {
		result, err = runOnFirst(ctx, compiled, tables[0], &plan.Part)
	}
	switch {
	case errors.Is(err, interpreter.ErrDeclined):
		return nil
	case err != nil:
		return func(yield func(schema.Row, error) bool) { yield(nil, err) }
	}
	return rowsOf(result...)
}

// runOnFirst tries more and more of a table's first rows, until they fill the LIMIT.
func runOnFirst(ctx context.Context, compiled *interpreter.Program, table rows, part *sqlrewrite.Part) ([]schema.Row, error) {
	for count := part.First; ; count *= 8 {
		left := count
		result, err := compiled.Run(ctx, []rows{first(table, &left)})
		if err != nil || left > 0 || len(result) >= part.Enough {
			return result, err
		}
	}
}

func partOf(ctx context.Context, in input, part *sqlrewrite.Part) rows {
	if !part.Ends {
		return in.snapshot.Ranges(ctx, part.Ranges, part.Descending)
	}
	return func(yield func(schema.Row, error) bool) {
		for _, descending := range [...]bool{false, true} {
			for row, err := range in.snapshot.Ranges(ctx, part.Ranges, descending) {
				if !yield(row, err) {
					return
				}
				break
			}
		}
	}
}

const (
	// maxFewBytes bounds the memory of the rows that count as few.
	maxFewBytes = 4 << 20
	cellBytes   = 40
)

// gather returns copies of all rows, or interpreter.ErrDeclined if they are not few.
func gather(table rows) (all []schema.Row, _ error) {
	size := 0
	for row, err := range table {
		for i := range row {
			size += cellBytes + len(row[i].Bytes)
		}
		if err != nil || len(all) == interpreter.MostRows || size > maxFewBytes {
			return nil, cmp.Or(err, interpreter.ErrDeclined)
		}
		all = append(all, row.Clone())
	}
	return all, nil
}

// byEvent is inEventOrder for the interpreter.
func byEvent(changes rows) rows {
	return func(yield func(schema.Row, error) bool) {
		all, err := gather(changes)
		if err != nil {
			yield(nil, err)
			return
		}
		slices.SortStableFunc(all, func(a, b schema.Row) int { return cmp.Compare(a[eventID].Int, b[eventID].Int) })
		rowsOf(all...)(yield)
	}
}

// fewInRanges returns the rows of a plan's ranges if they are few, so that DuckDB need not look at the table's files.
func fewInRanges(ctx context.Context, in input, plan *sqlrewrite.Plan) rows {
	if in.snapshot == nil || plan.Part.All() || !seemsFew(ctx, in, plan) {
		return nil
	}
	all, err := gather(in.snapshot.Ranges(ctx, plan.Part.Ranges, false))
	if err != nil {
		return nil // the scan meets any real failure again
	}
	return rowsOf(all...)
}

// handful returns the rows that a plan reads by key, if it is sure that they are very few.
func handful(ctx context.Context, in input, plan *sqlrewrite.Plan) rows {
	const most = 32
	part := &plan.Part
	found := partOf(ctx, in, part)
	switch count := int(min(plan.Offset, most+1) + min(plan.Limit, most+1)); {
	case plan.Limit == 0:
		return nil
	case part.OnlyKeys() && len(part.Ranges) <= most:
	case count <= most:
		found = first(found, &count)
	default:
		return nil
	}
	all, err := gather(found)
	if err != nil {
		return nil // the read meets any real failure again
	}
	return rowsOf(all...)
}

// first stops when it has counted down to 0.
func first(table rows, left *int) rows {
	return func(yield func(schema.Row, error) bool) {
		for row, err := range table {
			if *left--; !yield(row, err) || *left == 0 {
				return
			}
		}
	}
}
