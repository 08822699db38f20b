package answer

import (
	"context"
	"slices"

	"shim/reconstruct"
	"shim/reconstruct/schema"
	"shim/sqlrewrite"
)

func pathColumns() []schema.Column {
	return []schema.Column{
		schema.TextColumn("table"), schema.TextColumn("path"), schema.TextColumn("engine"), schema.IntegerColumn("keys"),
		schema.TimestampColumn("instant"), schema.IntegerColumn("cut"),
		schema.IntegerColumn("files"), schema.IntegerColumn("versions"), schema.IntegerColumn("bytes"), schema.IntegerColumn("in_memory"),
	}
}

// sendPaths answers EXPLAIN: how each table would be read.
func (r *request) sendPaths(ctx context.Context, inputs []input, p *planned) error {
	plan, engine := p.Plan, "shim"
	needed := takeSteps(ctx, inputs, plan, func(input, []schema.KeyRange) ([]schema.Row, error) { return nil, nil })
	if needsEngine(inputs, plan) {
		if engine = "interpreter"; p.compile(ctx, needed) == nil {
			engine = "duckdb"
		}
	}
	all := make([]schema.Row, len(inputs))
	for i, in := range inputs {
		path, keys, files := "scan", null(), slices.Repeat(schema.Row{null()}, 4)
		switch {
		case in.versions != nil:
			path, files = "versions", footprintRow(in.versions.Footprint())
			if in.versions.key(plan, i) != nil {
				keys = integer(1)
			}
		case in.diff != nil:
			if path = "changes"; in.diff.key(plan, i) != nil {
				keys = integer(1)
			}
		case in.view != nil:
			path = "view"
		case in.snapshot == nil:
			path = "state"
		case needed[i].snapshot == nil:
			path, files = "join", footprintRow(in.snapshot.Footprint())
		case plan.Path == sqlrewrite.ByKey, engine == "interpreter" && (plan.Part.First > 0 || plan.Part.Ends), !plan.Part.All() && seemsFew(ctx, in, plan):
			path, keys, files = partName(&plan.Part), integer(int64(len(plan.Part.Ranges))), footprintRow(in.snapshot.Footprint())
		default:
			files = footprintRow(in.snapshot.Footprint())
		}
		cut := integer(int64(in.span.at.Cut))
		cut.Null = in.span.at.Time.IsZero()
		all[i] = append(schema.Row{text(in.def.Name.String()), text(path), text(engine), keys, timestamp(in.span.at.Time), cut}, files...)
		if in.name != (schema.Name{}) {
			all[i][0] = text(in.name.String())
		}
	}
	return r.send(pathColumns(), rowsOf(all...))
}

func partName(part *sqlrewrite.Part) string {
	if part.OnlyKeys() {
		return "key"
	}
	return "range"
}

func footprintRow(f reconstruct.Footprint) schema.Row {
	return schema.Row{integer(int64(f.Files)), integer(f.Versions), integer(f.Bytes), integer(int64(f.InMemory))}
}
