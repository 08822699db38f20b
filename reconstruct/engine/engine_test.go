package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/engine"
	"shim/reconstruct/schema"
)

func funcs(computes ...func(schema.Row, []byte) (schema.Value, error)) (all []schema.Func) {
	for _, compute := range computes {
		all = append(all, schema.Func{Compute: compute})
	}
	return all
}

func open(t *testing.T) (*engine.Engine, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "it's data")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	e, err := engine.Open(engine.Options{Dir: dir, TempDir: dir, MemoryLimit: 64 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e, dir
}

func types(kinds ...schema.Kind) []schema.Type {
	list := make([]schema.Type, len(kinds))
	for i, kind := range kinds {
		list[i].Kind = kind
	}
	return list
}

func collect(ctx context.Context, e *engine.Engine, query engine.Query) ([]schema.Row, error) {
	var rows []schema.Row
	for row, err := range e.Rows(ctx, query) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row.Clone())
	}
	return rows, nil
}

func TestResultsAreInStoredForm(t *testing.T) {
	e, _ := open(t)
	query := engine.Query{
		SQL: `SELECT -1::BIGINT, 18446744073709551615::UBIGINT, 1::DOUBLE, -1.5::DECIMAL(3,2), 1.5::DECIMAL(18,2),
			'longer than twelve bytes', '\xFF\x00'::BLOB, NULL::BIGINT`,
		Types: types(schema.Integer, schema.Integer, schema.Double, schema.Decimal, schema.Decimal, schema.Text, schema.Binary, schema.Date),
	}
	query.Types[3].Scale, query.Types[4].Scale = 2, 2
	want := schema.Row{{Int: -1}, {Int: -1}, {Int: 0x3FF0000000000000}, {Int: -150}, {Int: 150},
		{Bytes: []byte("longer than twelve bytes")}, {Bytes: []byte{0xFF, 0}}, {Null: true}}
	rows, err := collect(t.Context(), e, query)
	if err != nil || len(rows) != 1 || !rows[0].Equal(want) {
		t.Fatalf("got %v, %v; want %v", rows, err, want)
	}
	query.Types[4].Scale = 3
	if _, err := collect(t.Context(), e, query); err == nil {
		t.Fatal("a decimal of another scale was passed on")
	}
}

func TestFunctionsReturnTextsOfAnyLength(t *testing.T) {
	e, _ := open(t)
	text := func(n int64) schema.Value {
		if n%7 == 0 {
			return schema.Value{Null: true}
		}
		return schema.Value{Bytes: bytes.Repeat([]byte{byte(n)}, int(n%600))}
	}
	rows, err := collect(t.Context(), e, engine.Query{
		SQL:   "SELECT go_blob('query', 0, range) FROM range(5000)",
		Types: types(schema.Binary),
		Funcs: funcs(func(args schema.Row, _ []byte) (schema.Value, error) { return text(args[0].Int), nil }),
	})
	if err != nil || len(rows) != 5000 {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	for i, row := range rows {
		if !row[0].Equal(text(int64(i))) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestFailuresEndTheResult(t *testing.T) {
	e, _ := open(t)
	refusal := mysql.NewError(1235, "not \xff\x00 this")
	query := engine.Query{Types: types(schema.Integer), Funcs: funcs(
		func(args schema.Row, _ []byte) (schema.Value, error) {
			if args[0].Int == 900_000 {
				return schema.Value{}, refusal
			}
			return args[0], nil
		},
		func(args schema.Row, _ []byte) (schema.Value, error) { return args[5], nil },
	)}
	for sql, want := range map[string]string{
		"SELECT go_bigint('query', 0, range) FROM range(1000000)": refusal.Error(),
		"SELECT go_bigint('query', 1, range) FROM range(10)":      "index out of range",
		"SELECT range + 9223372036854775807 FROM range(10)":       "ERROR 1235",
		"SELECT (SELECT range FROM range(2))":                     "ERROR 1242",
		"SELECT len(list(range)) FROM range(100000000)":           "--memory-limit",
	} {
		query.SQL = sql
		var last error
		for _, last = range e.Rows(t.Context(), query) {
			continue
		}
		if last == nil || !strings.Contains(last.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, last, want)
		}
	}
}

// Running it again would send the first rows twice.
func TestAQueryThatRunsOutOfMemoryAfterItsFirstRowEnds(t *testing.T) {
	e, _ := open(t)
	var begun atomic.Bool
	query := engine.Query{SQL: "SELECT go_bigint('query', 0, range) FROM range(100000000)", Types: types(schema.Integer), Funcs: funcs(
		func(args schema.Row, _ []byte) (schema.Value, error) {
			if begun.Swap(false) {
				return schema.Value{}, mysql.NewDefaultError(mysql.ER_OUT_OF_RESOURCES)
			}
			return args[0], nil
		},
	)}
	next := int64(0)
	for row, err := range e.Rows(t.Context(), query) {
		if err != nil {
			return
		}
		if row[0].Int != next {
			t.Fatalf("row %d came after %d", row[0].Int, next-1)
		}
		if next++; next == 1 {
			begun.Store(true)
		}
	}
	t.Error("the result ended without the error")
}

func TestEndlessResultStreams(t *testing.T) {
	e, _ := open(t)
	count := 0
	for _, err := range e.Rows(t.Context(), engine.Query{SQL: "SELECT * FROM range(1000000000000)", Types: types(schema.Integer)}) {
		if err != nil {
			t.Fatal(err)
		}
		if count++; count == 100_000 {
			return
		}
	}
	t.Fatalf("the result ended after %d rows", count)
}

func TestContextInterrupts(t *testing.T) {
	e, _ := open(t)
	for _, after := range []time.Duration{0, time.Millisecond, 50 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		_, err := collect(ctx, e, engine.Query{SQL: "SELECT max(range) FROM range(1000000000000)", Types: types(schema.Integer)})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %v: got %v", after, err)
		}
	}
}

func TestOnlyTheDataFolderCanBeRead(t *testing.T) {
	e, dir := open(t)
	for path, allowed := range map[string]bool{dir + "/inside": true, dir + "/../outside": false, dir + "-sibling": false} {
		if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
		sql := fmt.Sprintf("SELECT content FROM read_blob('%s')", strings.ReplaceAll(path, "'", "''"))
		if _, err := collect(t.Context(), e, engine.Query{SQL: sql, Types: types(schema.Binary)}); (err == nil) != allowed {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := collect(t.Context(), e, engine.Query{SQL: "SET enable_external_access = true"}); err == nil {
		t.Error("the settings are not locked")
	}
}

func TestSortsLargerThanMemorySpill(t *testing.T) {
	e, _ := open(t)
	const rows = 600_000 // of 200 bytes each, in 64 MiB
	count, sql := 0, fmt.Sprintf("SELECT range || repeat('x', 200) FROM range(%d) ORDER BY hash(range)", rows)
	for _, err := range e.Rows(t.Context(), engine.Query{SQL: sql, Types: types(schema.Text)}) {
		if count++; err != nil {
			t.Fatal(err)
		}
	}
	if count != rows {
		t.Fatalf("got %d rows", count)
	}
}

func TestQueriesThatFitAloneSucceedTogether(t *testing.T) {
	e, _ := open(t)
	// A list cannot spill. Each takes over a third of the memory, and holds it for a while.
	query := engine.Query{
		SQL:   "SELECT go_bigint('query', 0, len(list(range))) FROM range(1500000)",
		Types: types(schema.Integer),
		Funcs: funcs(func(args schema.Row, _ []byte) (schema.Value, error) {
			time.Sleep(50 * time.Millisecond)
			return args[0], nil
		}),
	}
	var queries sync.WaitGroup
	for range 8 {
		queries.Go(func() {
			if rows, err := collect(t.Context(), e, query); err != nil || len(rows) != 1 || rows[0][0].Int != 1500000 {
				t.Errorf("got %v, %v", rows, err)
			}
		})
	}
	queries.Wait()

	query.SQL = strings.Replace(query.SQL, "1500000", "100000000", 1)
	_, err := collect(t.Context(), e, query)
	if refused, _ := errors.AsType[*mysql.MyError](err); refused == nil || refused.Code != mysql.ER_OUT_OF_RESOURCES {
		t.Errorf("a query that cannot fit gave %v", err)
	}
}

func TestAFunctionsResultLargerThanMemoryIsAnError(t *testing.T) {
	e, _ := open(t)
	megabyte := make([]byte, 1<<20)
	_, err := collect(t.Context(), e, engine.Query{
		SQL:   "SELECT go_blob('query', 0, range) FROM range(100)",
		Types: types(schema.Binary),
		Funcs: funcs(func(schema.Row, []byte) (schema.Value, error) { return schema.Value{Bytes: megabyte}, nil }),
	})
	if refused, _ := errors.AsType[*mysql.MyError](err); refused == nil || refused.Code != mysql.ER_OUT_OF_RESOURCES {
		t.Errorf("got %v", err)
	}
}

func TestAQueryWaitsForTheMemoryOfASlowReader(t *testing.T) {
	e, _ := open(t)
	// Each query's list takes over half of the memory, until its last row is read.
	query := engine.Query{SQL: "SELECT unnest(l) FROM (SELECT list(range) l FROM range(2000000))", Types: types(schema.Integer)}
	count := func(atFirstRow func()) (rows int) {
		for _, err := range e.Rows(t.Context(), query) {
			if err != nil {
				t.Error(err)
			}
			if rows++; rows == 1 {
				atFirstRow()
			}
		}
		return rows
	}
	second := make(chan int)
	first := count(func() {
		go func() { second <- count(func() {}) }()
		time.Sleep(500 * time.Millisecond)
	})
	if second := <-second; first != 2000000 || second != first {
		t.Errorf("got %d and %d rows", first, second)
	}
}
