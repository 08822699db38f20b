// Package engine runs SQL in an embedded DuckDB and streams the result in stored form.
//
// It uses DuckDB's C interface through duckdb-go's bindings, because the
// database/sql driver materialises whole results and boxes every cell.
package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"golang.org/x/sync/semaphore"
)

// Options configure an Engine.
type Options struct {
	// Dir is the only folder that queries can read, beside TempDir.
	Dir string
	// TempDir takes what does not fit into memory.
	TempDir string
	// MemoryLimit is in bytes, for all running queries together.
	MemoryLimit int64
}

// Engine is safe for concurrent use.
type Engine struct {
	// mu is held shared by each running query, so that Close waits for them.
	mu   sync.RWMutex
	db   duckdb.Database
	idle chan *session
	// turns are held by the queries that work on their first row.
	turns   *semaphore.Weighted
	reading openResults

	options atomic.Pointer[Options]
}

const (
	defaultMemoryLimit = 256 << 20
	// threadMemory is what each thread of a sort needs to spill rather than fail.
	threadMemory = 48 << 20
	// prefetch is the setting that reads a row group's columns whole, which a query that is short of memory does without.
	prefetch = "prefetch_all_parquet_files"
)

// Open starts an engine.
func Open(options Options) (*Engine, error) {
	settings, err := options.settings()
	if err != nil {
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	e := &Engine{turns: semaphore.NewWeighted(allTurns), idle: make(chan *session, mostIdle)}
	e.options.Store(&options)
	if duckdb.Open(":memory:", &e.db) == duckdb.StateError {
		return nil, errors.New("starting DuckDB: no in-memory database could be opened")
	}
	if err := e.configure(settings); err != nil {
		duckdb.Close(&e.db)
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	return e, nil
}

// settings are in an order that works: access is shut off after the folders are allowed.
func (o Options) settings() ([]string, error) {
	if o.Dir == "" || o.TempDir == "" {
		return nil, errors.New("a data folder and a temporary folder are needed")
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	temp, err := filepath.Abs(o.TempDir)
	if err != nil {
		return nil, err
	}
	if o.MemoryLimit <= 0 {
		o.MemoryLimit = defaultMemoryLimit
	}
	return []string{
		"autoinstall_known_extensions = false",
		"autoload_known_extensions = false",
		fmt.Sprintf("memory_limit = '%dB'", o.MemoryLimit),
		fmt.Sprintf("threads = %d", min(max(o.MemoryLimit/threadMemory, 1), int64(runtime.GOMAXPROCS(0)))),
		"temp_directory = " + quote(filepath.Join(temp, "duckdb")),
		// Otherwise what a query has freed goes back to the system only when another one runs.
		"allocator_background_threads = true",
		// The operating system already caches local files.
		"enable_external_file_cache = false",
		// Otherwise each page of a local file costs several system calls.
		prefetch + " = true",
		"allowed_configs = [" + quote(prefetch) + "]",
		"allowed_directories = [" + quote(dir) + ", " + quote(temp) + "]",
		"enable_external_access = false",
		"lock_configuration = true",
	}, nil
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (e *Engine) configure(settings []string) error {
	conn, err := e.connect()
	if err != nil {
		return err
	}
	defer duckdb.Disconnect(&conn)
	for _, setting := range settings {
		if err := execute(conn, "SET GLOBAL "+setting); err != nil {
			return err
		}
	}
	return registerCallbacks(conn)
}

func (e *Engine) connect() (duckdb.Connection, error) {
	var conn duckdb.Connection
	if e.db.Ptr == nil || duckdb.Connect(e.db, &conn) == duckdb.StateError {
		return conn, errors.New("the query engine is closed")
	}
	return conn, nil
}

func execute(conn duckdb.Connection, sql string) error {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(conn, sql, &result) == duckdb.StateError {
		return errors.New(duckdb.ResultError(&result))
	}
	return nil
}

// Close waits for running queries and frees the engine.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closeDB()
	return nil
}
