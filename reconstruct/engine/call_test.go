package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"shim/reconstruct/engine"
	"shim/reconstruct/schema"
)

func TestTheQuickFormsOfFunctionsGiveWhatComputeDoes(t *testing.T) {
	e, _ := open(t)
	double := func(dst, text []byte) ([]byte, error) { return append(append(dst, text...), text...), nil }
	isOdd := func(text, _ []byte) bool { return len(text)%2 == 1 }
	quick := []schema.Func{
		{Append: double, Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
			return schema.Value{Bytes: bytes.Repeat(args[0].Bytes, 2)}, nil
		}},
		{Test: isOdd, Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
			return schema.Value{Int: int64(len(args[0].Bytes) % 2)}, nil
		}},
		{
			NewIntFunc: func() schema.IntFunc { return func(n int64) (int64, bool) { return -n, n%5 != 0 } },
			Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
				return schema.Value{Int: -args[0].Int, Null: args[0].Int%10 == 0}, nil
			},
		},
	}
	plain := funcs(quick[0].Compute, quick[1].Compute, quick[2].Compute)
	// Texts of a few kinds are remembered, those of many are not, and the longest overflow the writer's arena.
	for _, text := range []string{"repeat('é', range % 5)", "range::VARCHAR", "repeat('x', range % 300) || range"} {
		for _, number := range []string{"BIGINT", "INTEGER", "SMALLINT"} {
			query := engine.Query{Types: types(schema.Binary, schema.Integer, schema.Integer, schema.Integer), SQL: fmt.Sprintf(
				"SELECT go_blob('query', -1, s), go_bigint('query', -2, s), go_boolean('query', -2, s), go_bigint('query', -3, n) FROM "+
					"(SELECT CASE WHEN range %% 7 > 0 THEN %s END AS s, nullif(range - 5000, 3)::%s AS n FROM range(10000))", text, number)}
			query.Funcs = plain
			want, wantErr := collect(t.Context(), e, query)
			query.Funcs = quick
			got, err := collect(t.Context(), e, query)
			if err := errors.Join(err, wantErr); err != nil || len(got) != 10000 || !slices.EqualFunc(got, want, schema.Row.Equal) {
				t.Errorf("%s and %s: the rows differ, or %v", text, number, err)
			}
		}
	}
}

func TestAConnectionHoldsNoMemoryOfItsLastQuery(t *testing.T) {
	e, _ := open(t)
	heavy := engine.Query{SQL: "SELECT count(DISTINCT range) FROM range(500000)", Types: types(schema.Integer)}
	used := engine.Query{SQL: "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()", Types: types(schema.Integer)}
	// The second query runs on another connection, while the first one's result is open.
	for _, err := range e.Rows(t.Context(), used) {
		if _, heavyErr := collect(t.Context(), e, heavy); err != nil || heavyErr != nil {
			t.Fatal(err, heavyErr)
		}
	}
	for range 2 {
		if rows, err := collect(t.Context(), e, used); err != nil || rows[0][0].Int > 1<<20 {
			t.Errorf("DuckDB holds %v bytes, %v", rows, err)
		}
	}
}
