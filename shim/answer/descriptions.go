package answer

import (
	"slices"
	"strings"

	"shim/reconstruct/schema"
)

// descriptions are the columns that the source has given a session's latest queries.
// A dashboard repeats its queries, and asking again would cost each two round trips.
type descriptions []description

type description struct {
	sql    string
	defs   []*schema.Table
	fields []schema.Field
}

const (
	maxDescribedBytes  = 4096
	maxDescribedFields = 64
)

// find returns nil unless the query was described while its tables had the same definitions.
func (all descriptions) find(sql string, inputs []input) []schema.Field {
	for _, d := range all {
		if d.sql == sql && sameDefs(d.defs, inputs) {
			return d.fields
		}
	}
	return nil
}

func (all *descriptions) add(sql string, inputs []input, fields []schema.Field) {
	if len(sql) > maxDescribedBytes || len(fields) > maxDescribedFields {
		return
	}
	*all = withLatest(*all, description{sql: strings.Clone(sql), defs: defsOf(inputs), fields: fields})
}

// withLatest puts an item before those that a session keeps of its last few queries.
func withLatest[T any](list []T, item T) []T {
	const most = 16
	return slices.Insert(list[:min(len(list), most-1)], 0, item)
}
