package engine

import (
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Restart waits for running queries and starts DuckDB afresh. It makes its
// temporary folder only once, so this must follow whatever empties that.
func (e *Engine) Restart(options Options) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.restart(options)
}

func (e *Engine) restart(options Options) error {
	fresh, err := Open(options)
	if err != nil {
		return err
	}
	e.closeDB()
	e.db = fresh.db
	e.options.Store(&options)
	return nil
}

// invalidated spots how DuckDB refuses every statement once one has met an internal error.
func invalidated(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "DuckDB: FATAL Error: Failed: database has been invalidated")
}

// revive restarts DuckDB, unless another query has just done so.
func (e *Engine) revive() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	conn, err := e.connect()
	if err != nil {
		return err
	}
	err = execute(conn, "SELECT 1")
	if duckdb.Disconnect(&conn); err == nil {
		return nil
	}
	return e.restart(*e.options.Load())
}
