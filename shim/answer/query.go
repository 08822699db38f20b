package answer

import (
	"context"
	"iter"

	"shim/reconstruct"
	"shim/reconstruct/schema"
	"shim/sqlrewrite"
)

type rows = iter.Seq2[schema.Row, error]

// query answers a SELECT.
func (r *request) query(ctx context.Context) error {
	st := r.stageDuringProbe(ctx)
	defer r.unstage(st)
	inputs := st.inputs
	var plan *sqlrewrite.Plan
	if st.err == nil {
		plan = st.plan.Plan
		st.err = r.authorize(ctx, inputs, plan)
	}
	if st.err != nil {
		return r.refused(inputs, r.explain(ctx, st.err))
	}
	if r.syntax.Explain {
		return r.sendPaths(ctx, inputs, st.plan)
	}
	r.reading(inputs, plan)
	for i, in := range inputs {
		if in.versions != nil {
			inputs[i].state = in.versions.rows(ctx, plan, i)
		}
		for _, column := range plan.Reads[i] {
			if err := in.def.Columns[column].CheckRecorded(); err != nil {
				return err
			}
		}
	}
	out, err := r.output(ctx, inputs, plan, func() { st.interpret(ctx) })
	if err != nil {
		return err
	}
	if r.syntax.Into != nil {
		out.divert = func(rows rows) error { return r.insert(ctx, inputs, plan, out, rows) }
	} else if !plan.Limited {
		out.limit = r.selectLimit()
	}
	if r.tree.CountsRows {
		if err := r.countRows(plan, out); err != nil {
			return err
		}
	}
	if needsEngine(inputs, plan) {
		if st.interpret(ctx); st.found != nil {
			return r.write(out, st.found)
		}
		return r.writeComputed(ctx, out, func(ctx context.Context) rows { return r.compute(ctx, st.needed, plan) })
	}
	for i, column := range plan.Columns {
		out.columns[i].place = column.Origin.Column
	}
	out.offset, out.limit = plan.Offset, min(out.limit, plan.Limit)
	switch in := inputs[0]; {
	case in.state != nil:
		return r.write(out, in.state)
	case st.found != nil:
		return r.write(out, st.found)
	case plan.Path == sqlrewrite.ByKey:
		return r.write(out, in.snapshot.Ranges(ctx, plan.Part.Ranges, plan.Part.Descending))
	default:
		return r.write(out, in.snapshot.Rows(ctx))
	}
}

func needsEngine(inputs []input, plan *sqlrewrite.Plan) bool {
	return plan.Path == sqlrewrite.DuckDB || inputs[0].diff != nil
}

// compute runs the plan in DuckDB.
func (r *request) compute(ctx context.Context, inputs []input, plan *sqlrewrite.Plan) rows {
	return func(yield func(schema.Row, error) bool) {
		relations := make([]string, len(inputs))
		for i, in := range inputs {
			if in.view != nil {
				relations[i] = "SELECT 1" // never read
				continue
			}
			if few := fewInRanges(ctx, in, plan); few != nil {
				in.snapshot, in.state = nil, few
			}
			relation, err := r.relation(ctx, in, plan, i)
			if err != nil {
				yield(nil, err)
				return
			}
			if in.snapshot == nil {
				defer relation.Close()
			}
			if relations[i] = relation.SQL; in.diff != nil {
				relations[i] = inEventOrder(relation.SQL)
			}
		}
		query, err := plan.Query(relations)
		if err != nil {
			yield(nil, err)
			return
		}
		r.runWithinMemory(ctx, plan, query, relations)(yield)
	}
}

func (r *request) relation(ctx context.Context, in input, plan *sqlrewrite.Plan, table int) (*reconstruct.Relation, error) {
	switch {
	case in.snapshot != nil:
		return in.snapshot.Relation(ctx, in.needed(plan, table)...)
	case in.diff != nil:
		return r.history.Materialize(in.def, in.needed(plan, table), in.diff.rows(ctx, plan, table))
	default:
		return r.history.Materialize(in.def, in.needed(plan, table), in.state)
	}
}
