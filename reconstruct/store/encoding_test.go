package store

import (
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// The file has deltas of every width and ones that overflow, pages of no value and of one,
// and dictionaries that outgrow their sample. A filter makes DuckDB skip within pages too.
func TestEveryEncodingReadsBack(t *testing.T) {
	def := &schema.Table{Name: tableName, Key: []int{0}}
	for i, declaration := range []string{"bigint", "bigint", "bigint unsigned", "date", "varchar(30)", "text"} {
		def.Columns = append(def.Columns, schema.Column{Type: must(schema.ParseType(declaration, "utf8mb4_bin", schema.MySQL)), Nullable: i > 0})
	}
	const lo, hi, blocks = Install, Install + 1000, 70
	random := rand.New(rand.NewPCG(1, 2))
	versions := make([]version, blocks*blockRows+1)
	for i := range versions {
		block := i / blockRows
		number := func() schema.Value {
			if block > 64 {
				return schema.Value{Int: []int64{math.MinInt64, math.MaxInt64, 0, -1}[random.IntN(4)]}
			}
			return schema.Value{Int: int64(random.Uint64() >> (64 - block))}
		}
		kinds := int64(3 + block/12*100_000)
		word := schema.Value{Bytes: fmt.Append(nil, "word ", random.Int64N(kinds))}
		row := schema.Row{{Int: int64(i)}, number(), number(), {Int: random.Int64N(kinds) * scalar.Day}, word, word}
		for c := 2; c < len(row); c++ {
			if random.IntN(5) == 0 || block == 66 || block == 67 && i%blockRows != 9 || c == 5 && block == 0 {
				row[c] = schema.Value{Null: true}
			}
		}
		v := version{to: Forever, row: row}
		if middle := lo + 1 + Cut(random.IntN(1000)); block%7 == 3 && i%blockRows < 2000 {
			v.to = lo + 1
		} else if random.IntN(3) == 0 {
			v.from = middle
		} else if random.IntN(2) == 0 {
			v.to = middle
		}
		versions[i] = v
	}
	store, duck := started(t, nil).store, must(sql.Open("duckdb", ""))
	defer duck.Close()
	for ends, cuts := range map[standIns][]Cut{{}: {lo + 500}, standInsFor(lo, hi): {lo - 1, lo + 500, hi + 1}} {
		f := must(store.writeWith(ends, store.TempDir(), newLayout(def), func(emit func(*version) error) error {
			for i := range versions {
				check(emit(&versions[i]))
			}
			return nil
		}))
		read := 0
		check(drain(must(f.scan(t.Context(), nil)), func(got *version) error {
			if want := versions[read]; got.from != want.from || got.to != want.to || !f.layout.sameRow(got.row, want.row) {
				t.Fatalf("read %d %d %s, wrote %d %d %s", got.from, got.to, show(got.row), want.from, want.to, show(want.row))
			}
			read++
			return nil
		}))
		if read != len(versions) {
			t.Fatalf("read %d versions of %d", read, len(versions))
		}
		for _, cut := range cuts {
			requireAliveRows(t, duck, (&View{layout: f.layout, cut: cut}).join([]*file{f}, nil), versions, cut)
		}
	}
}

func requireAliveRows(t *testing.T, duck *sql.DB, query string, versions []version, cut Cut) {
	rows := must(duck.Query(query))
	defer rows.Close()
	var id, signed, day sql.Null[int64]
	var unsigned sql.Null[uint64]
	var short, long sql.Null[[]byte]
	for _, want := range versions {
		if !want.aliveAt(cut) {
			continue
		}
		if !rows.Next() {
			t.Fatalf("at %d DuckDB lacks %s: %v", cut, show(want.row), rows.Err())
		}
		check(rows.Scan(&id, &signed, &unsigned, &day, &short, &long))
		got := schema.Row{
			{Int: id.V}, {Int: signed.V}, {Int: int64(unsigned.V), Null: !unsigned.Valid}, {Int: day.V, Null: !day.Valid},
			{Bytes: short.V, Null: !short.Valid}, {Bytes: long.V, Null: !long.Valid},
		}
		for c := range got {
			if !got[c].Equal(want.row[c]) {
				t.Fatalf("at %d DuckDB reads %s for %s", cut, show(got), show(want.row))
			}
		}
	}
	if rows.Next() {
		t.Fatalf("at %d DuckDB has rows that are not alive", cut)
	}
}
