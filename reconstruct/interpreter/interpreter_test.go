package interpreter_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shim/reconstruct/engine"
	"shim/reconstruct/interpreter"
	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

var (
	null     = schema.Value{Null: true}
	signed   = schema.Type{Kind: schema.Integer, Size: 8}
	unsigned = schema.Type{Kind: schema.Integer, Size: 8, Unsigned: true}
	money    = schema.Type{Kind: schema.Decimal, Precision: 18, Scale: 2}
	text     = schema.Type{Kind: schema.Text, Charset: "utf8mb4"}
	double   = schema.Type{Kind: schema.Double}

	table = &schema.Table{Columns: []schema.Column{{Type: signed}, {Type: signed}, {Type: unsigned}, {Type: money}, {Type: text}, {Type: double}}}
)

// someRows returns rows that are numbered in their first column, and the same as DuckDB's table r0.
func someRows(random *rand.Rand, extremes bool) (rows []schema.Row, sql string) {
	ints := []int64{0, 1, -1, 2, 7, -7, 100, 12345}
	if extremes {
		ints = append(ints, math.MaxInt64, math.MinInt64, 1<<32, 999_999_999_999_999_999)
	}
	var tuples []string
	for id := range 12 {
		n, u, cents := ints[random.IntN(len(ints))], ints[random.IntN(len(ints))], ints[random.IntN(len(ints))]%1e18
		if !extremes {
			u = max(u, -u)
		}
		s, x := []string{"", "a", "A", "ab", "é", "a "}[random.IntN(6)], []float64{0, -1.5, 2, -1e300, 0.25}[random.IntN(5)]
		row := schema.Row{{Int: int64(id)}, {Int: n}, {Int: u}, {Int: cents}, {Bytes: []byte(s)}, schema.FloatValue(x)}
		cells := []string{fmt.Sprint(id), fmt.Sprint(n), fmt.Sprint(uint64(u)), string(scalar.AppendScaled(nil, cents, 2)), s, fmt.Sprint(x)}
		for i, name := range []string{"BIGINT", "BIGINT", "UBIGINT", "DECIMAL(18,2)", "VARCHAR", "DOUBLE"} {
			if cells[i] = "'" + cells[i] + "'"; i > 0 && random.IntN(5) == 0 {
				row[i], cells[i] = null, "NULL"
			}
			cells[i] += "::" + name
		}
		rows, tuples = append(rows, row), append(tuples, "("+strings.Join(cells, ", ")+")")
	}
	return rows, "WITH r0(c0, c1, c2, c3, c4, c5) AS (VALUES " + strings.Join(tuples, ", ") + ") "
}

// grammar has rules for a BIGINT $i, a DECIMAL(18,2) $d, a text $s and a BOOLEAN $b. The first two of each end.
var grammar = map[string][]string{
	"i": {
		"t.c1", "'7'::BIGINT", "CAST(t.c2 AS BIGINT)", "($i + $i)", "($i - $i * $i)", "($i // 3 % 5 * 2)", "($i % nullif($i, 0))", "($i // nullif($i, 0))",
		"CAST(-(CAST($i AS HUGEINT)) AS BIGINT)", "abs($i)", "CAST($b AS BIGINT)", "coalesce($i, $i)", "CASE WHEN $b THEN $i WHEN $b THEN $i END",
		"go_bigint('query', -1, $s)", "go_bigint('query', 1, $i)",
	},
	"d": {
		"t.c3", "'-0.07'::DECIMAL(18,2)", "CAST($i AS DECIMAL(18,2))", "CAST(CAST($d AS DECIMAL(38,2)) * $i AS DECIMAL(18,2))", "CAST($d - $i AS DECIMAL(18,2))",
		"CASE WHEN $b THEN $d ELSE $d END", "CAST(CAST($d AS VARCHAR) AS DECIMAL(18,2))", "abs($d)",
	},
	"s": {"t.c4", "decode(unhex('61'))", "CAST(CAST($d AS DECIMAL(38,3)) AS VARCHAR)", "coalesce($s, $s)", "decode(encode($s))"},
	"b": {
		"(t.c1 $o t.c2)", "(t.c5 $o 0)", "($i $o $i)", "($d $o $i)", "($s $o $s)", "(t.c2 $o '256'::UBIGINT)", "($b AND $b OR NOT $b)", "($b OR $b)", "($b <> $b)",
		"($i IS NULL)", "($b IS TRUE)", "($b IS FALSE)", "($s IS NOT DISTINCT FROM $s)", "($i BETWEEN $d AND $i)", "($i IN (7, -1, $i))", "($i NOT IN (1, NULL))",
		"(t.c5 + 0::DOUBLE $o CAST($i AS DOUBLE))",
	},
	"o": {"<", "=", "<=", ">", ">=", "<>"},
	"j": {"AND", "OR"},
	"w": {"ASC NULLS FIRST", "DESC NULLS LAST", "ASC NULLS LAST"},
}

var symbol = regexp.MustCompile(`\$\w`)

func generate(random *rand.Rand, pattern string, depth int) string {
	return symbol.ReplaceAllStringFunc(pattern, func(name string) string {
		rules := grammar[name[1:]]
		if depth <= 0 && name != "$o" {
			rules = rules[:2]
		}
		return generate(random, rules[random.IntN(len(rules))], depth-1)
	})
}

var queries = []struct {
	pattern string
	types   []schema.Type
}{
	{"SELECT $i, $d, $s FROM r0 t WHERE $b ORDER BY t.c0 $w", []schema.Type{signed, money, text}},
	{"SELECT u.c0, u.c1 FROM (SELECT $i AS c0, t.c2 AS c1, t.c0 AS c2 FROM r0 t ORDER BY 1 $w, 2 $w, 3 $w LIMIT 5 OFFSET 2) u", []schema.Type{signed, unsigned}},
	{"SELECT t.c5, $s FROM (SELECT * FROM r0 t ORDER BY t.c5 $w, $s $w, t.c0 $w LIMIT 9 OFFSET 0) t LIMIT ALL", []schema.Type{double, text}},
	{"SELECT g.k, g.a, CAST(g.b AS DECIMAL(18,2)), g.c, g.d, g.e FROM (SELECT $s AS k, count(DISTINCT $i) AS a, sum($d) AS b, max($s) AS c, min(t.c2) AS d, " +
		"arg_min_null($i, create_sort_key($d, '$w', t.c0, '$w')) AS e FROM r0 t WHERE $b GROUP BY 1) g ORDER BY 1 $w", []schema.Type{text, signed, money, text, unsigned, signed}},
	{"SELECT g.a, CAST(g.b AS BIGINT) FROM (SELECT count(*) AS a, sum(DISTINCT $i) AS b FROM r0 t WHERE $b AND $b) g", []schema.Type{signed, signed}},
	{"SELECT u.c0, $i FROM (r0 u LEFT JOIN r0 t ON u.c1 $o $i AND $b) ORDER BY u.c0 $w, t.c0 $w", []schema.Type{signed, signed}},
	{"SELECT u.c4, t.c0 FROM (r0 u JOIN r0 t ON u.c4 $o $s) ORDER BY u.c0 $w, t.c0 $w", []schema.Type{text, signed}},
	{"SELECT u.c0, t.c0 FROM (r0 u LEFT JOIN r0 t ON true AND ($d = u.c2) AND $b) ORDER BY 1 $w, 2 $w", []schema.Type{signed, signed}},
	{"SELECT u.c0, t.c0 FROM (r0 u JOIN r0 t ON (u.c1 = t.c1 + u.c0) $j NOT (u.c4 = $s) $j (u.c2 = t.c2) IS NULL) ORDER BY 1 $w, 2 $w", []schema.Type{signed, signed}},
}

var funcs = []schema.Func{
	{Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
		return schema.Value{Int: int64(len(args[0].Bytes))}, nil
	}},
	{Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
		if args[0].Int == 12345 {
			return null, errors.New("refused")
		}
		return schema.Value{Int: args[0].Int & 3}, nil
	}},
}

func each(rows []schema.Row) interpreter.Rows {
	return func(yield func(schema.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func run(ctx context.Context, query interpreter.Query, rows interpreter.Rows) ([]schema.Row, error) {
	program, err := interpreter.Compile(query, []*schema.Table{table})
	if err != nil {
		return nil, err
	}
	return program.Run(ctx, []interpreter.Rows{rows})
}

func TestAgreesWithDuckDB(t *testing.T) {
	duck, err := engine.Open(engine.Options{Dir: t.TempDir(), TempDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer duck.Close()
	const trials = 540
	random, compared := rand.New(rand.NewPCG(1, 0)), 0
	for i := range trials {
		rows, with := someRows(random, i%3 == 0)
		shape := queries[i%len(queries)]
		query := interpreter.Query{SQL: generate(random, shape.pattern, 1+i%2), Types: shape.types, Funcs: funcs}
		got, err := run(t.Context(), query, each(rows))
		if errors.Is(err, interpreter.ErrDeclined) {
			continue
		}
		var want []schema.Row
		// DuckDB may fail at a value that the interpreter does not need.
		for row, failure := range duck.Rows(t.Context(), engine.Query{SQL: with + query.SQL, Types: query.Types, Funcs: funcs}) {
			want, err = append(want, row.Clone()), failure
		}
		if err != nil {
			continue
		}
		if compared++; !slices.EqualFunc(got, want, schema.Row.Equal) {
			t.Fatalf("%s%s\ngot  %v\nwant %v", with, query.SQL, got, want)
		}
	}
	if compared < trials*2/3 {
		t.Errorf("only %d of %d queries were compared", compared, trials)
	}
}

func TestDeclines(t *testing.T) {
	row := schema.Row{{Int: math.MaxInt64}, {Int: 12345}, {Int: -1}, {Int: 150}, {Bytes: make([]byte, 10_000)}, schema.FloatValue(math.Copysign(0, -1))}
	for sql, rows := range map[string]int{
		"SELECT t.c0 FROM r0 t UNION SELECT 1":                               1,
		"SELECT rank() OVER () FROM r0 t":                                    1,
		"SELECT u.c0 FROM r0 t":                                              1,
		"SELECT t.c0 FROM r1 t":                                              1,
		"SELECT t.c3 FROM r0 t":                                              1,
		"SELECT t.c0 FROM r0 t WHERE (t.c0":                                  1,
		"SELECT CAST(t.c3 AS BIGINT) FROM r0 t":                              1,
		"SELECT t.c0 + 1 FROM r0 t":                                          1,
		"SELECT t.c0 * 2 FROM r0 t":                                          1,
		"SELECT sum(t.c0) FROM r0 t":                                         2,
		"SELECT CAST(t.c2 AS HUGEINT) FROM r0 t":                             1,
		"SELECT CAST(t.c1 AS DECIMAL(4,0)) FROM r0 t":                        1,
		"SELECT count(DISTINCT t.c5) FROM r0 t":                              1,
		"SELECT go_bigint('query', 1, t.c1) FROM r0 t":                       1,
		"SELECT count(*) FROM r0 t":                                          interpreter.MostRows + 1,
		"SELECT count(t.c4) FROM r0 t":                                       1000,
		"SELECT count(*) FROM (r0 t JOIN r0 u ON t.c0 <> u.c0 AND t.c0 < 0)": 1000,
	} {
		query := interpreter.Query{SQL: sql, Types: []schema.Type{signed}, Funcs: funcs}
		if got, err := run(t.Context(), query, each(slices.Repeat([]schema.Row{row}, rows))); !errors.Is(err, interpreter.ErrDeclined) {
			t.Errorf("%s: got %v, %v", sql, got, err)
		}
	}
}

func TestPassesFailuresOn(t *testing.T) {
	query, failure := interpreter.Query{SQL: "SELECT count(*) FROM r0 t", Types: []schema.Type{signed}}, errors.New("damaged")
	if _, err := run(t.Context(), query, func(yield func(schema.Row, error) bool) { yield(nil, failure) }); !errors.Is(err, failure) {
		t.Errorf("a table's failure gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := run(ctx, query, each(nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query gives %v", err)
	}
}
