package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/cgo"
	"strings"
	"sync"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
)

// Query is one SELECT.
type Query struct {
	// SQL gives each column the DuckDB type of its stored form.
	SQL string
	// Types are those of the result's columns.
	Types []schema.Type
	// Funcs are called from SQL as go_T('query', index, args...), where
	// T is the result's type: boolean, bigint, ubigint, double, varchar or blob.
	// With ^index for the index, a NULL argument gives NULL without a call.
	// A list of 64-bit numbers arrives as its memory, in Bytes.
	Funcs []schema.Func
}

// run is a query in progress, as its Go functions find it.
type run struct {
	Query
	ctx context.Context
	// frugal trades time for memory.
	frugal    bool
	functions []function

	mu sync.Mutex
	// failures are the errors of Funcs. Not each ends the query: DuckDB tries
	// constant calls early, and drops the failure of one that no row reaches.
	failures []error
}

func (e *Engine) stream(r *run, yield func(schema.Row) bool) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	r.functions = make([]function, len(r.Funcs))
	for i, f := range r.Funcs {
		r.functions[i].Func = f
	}
	handle := cgo.NewHandle(r)
	defer handle.Delete()
	defer giveBackWhileLong()()
	s, err := e.takeSession()
	if err != nil {
		return r.explain(err.Error())
	}
	// Either way the query's tasks, the last users of handle, have ended when this returns.
	finished := false
	defer func() {
		if finished && !r.frugal && r.ctx.Err() == nil {
			e.park(s)
		} else {
			s.close()
			giveBackMemory()
		}
	}()
	defer interruptWhenDone(r.ctx, s.conn)()

	if r.frugal {
		if err := execute(s.conn, "SET SESSION "+prefetch+" = false"); err != nil {
			return r.explain(err.Error())
		}
	}
	// No quoted text can hold this, as its quotes would be doubled.
	sql := strings.ReplaceAll(r.SQL, "('query', ", fmt.Sprintf("(%d, ", handle))
	if duckdb.BindVarchar(s.statement, 1, sql) == duckdb.StateError {
		return r.explain(duckdb.PrepareError(s.statement))
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	// This is marked as deprecated, but is still the C interface's only way to stream.
	if duckdb.ExecutePreparedStreaming(s.statement, &result) == duckdb.StateError {
		return r.explain(duckdb.ResultError(&result))
	}
	for {
		if err := context.Cause(r.ctx); err != nil {
			return err
		}
		chunk := duckdb.FetchChunk(result)
		if chunk.Ptr == nil {
			if message := duckdb.ResultError(&result); message != "" {
				return r.explain(message)
			}
			finished = true
			return nil
		}
		if more, err := r.emit(chunk, yield); !more {
			return err
		}
	}
}

// emit yields the rows of a chunk and frees it.
func (r *run) emit(chunk duckdb.DataChunk, yield func(schema.Row) bool) (more bool, err error) {
	defer duckdb.DestroyDataChunk(&chunk)
	columns, size, err := readChunk(chunk)
	if err != nil {
		return false, err
	}
	if len(columns) != len(r.Types) {
		return false, fmt.Errorf("DuckDB returned %d columns for %d types", len(columns), len(r.Types))
	}
	for i := range columns {
		if !columns[i].holds(&r.Types[i]) {
			return false, fmt.Errorf("DuckDB did not return column %d in stored form", i+1)
		}
	}
	row := make(schema.Row, len(columns))
	for i := range size {
		for c := range columns {
			columns[c].read(i, &row[c])
		}
		if !yield(row) {
			return false, nil
		}
	}
	return true, nil
}

// interruptWhenDone interrupts conn from the end of ctx until stop is called.
// It repeats, because DuckDB forgets an interrupt when it starts a statement.
func interruptWhenDone(ctx context.Context, conn duckdb.Connection) (stop func()) {
	stopped, finished := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(finished)
		for {
			duckdb.Interrupt(conn)
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if !cancel() {
			close(stopped)
			<-finished
		}
	}
}

// explain turns DuckDB's message into the error that the client should see.
func (r *run) explain(message string) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, failure := range r.failures {
		if strings.Contains(message, failureText(failure)) {
			return failure
		}
	}
	message, _, _ = strings.Cut(message, "\n")
	class, detail, _ := strings.Cut(message, " Error: ")
	switch {
	case class == "Out of Memory":
		return outOfMemory()
	case strings.HasPrefix(detail, "More than one row returned by a subquery"):
		return mysql.NewDefaultError(mysql.ER_SUBQUERY_NO_1_ROW)
	case class == "Out of Range", class == "Conversion", class == "Decimal":
		return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
			"shim cannot answer this from history exactly as the source would: a number out of its type's range, or over 38 digits")
	case class == "Not implemented":
		return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
			"shim cannot answer this from history: its query engine says: "+detail)
	}
	return errors.New("DuckDB: " + message)
}
