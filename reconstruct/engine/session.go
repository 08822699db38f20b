package engine

import (
	"errors"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// session is a connection that is ready to run a query, which saves a small one a tenth of its time.
type session struct {
	conn duckdb.Connection
	// statement takes the query as a parameter, so that it is planned once. DuckDB would plan a prepared read of Parquet again to run it.
	statement duckdb.PreparedStatement
}

const mostIdle = 4

// takeSession returns an idle session or a new one. The caller holds mu until it has closed or parked it.
func (e *Engine) takeSession() (*session, error) {
	select {
	case s := <-e.idle:
		return s, nil
	default:
	}
	conn, err := e.connect()
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn}
	if duckdb.Prepare(conn, "FROM query($1)", &s.statement) == duckdb.StateError {
		defer s.close()
		return nil, errors.New(duckdb.PrepareError(s.statement))
	}
	return s, nil
}

// park keeps a session whose query has given its last row.
func (e *Engine) park(s *session) {
	duckdb.ClearBindings(s.statement)
	select {
	case e.idle <- s:
	default:
		s.close()
	}
}

// close waits for the tasks of the session's query.
func (s *session) close() {
	duckdb.DestroyPrepare(&s.statement)
	duckdb.Disconnect(&s.conn)
}

// closeDB needs mu whole.
func (e *Engine) closeDB() {
	for len(e.idle) > 0 {
		(<-e.idle).close()
	}
	duckdb.Close(&e.db)
}
