package engine

/*
void shimEngineCallback(void *, void *, void *);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"strconv"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// registerCallbacks adds the go_T functions, through which SQL reaches Query.Funcs.
func registerCallbacks(conn duckdb.Connection) error {
	for name, result := range map[string]duckdb.Type{
		"go_boolean": duckdb.TypeBoolean,
		"go_bigint":  duckdb.TypeBigInt,
		"go_ubigint": duckdb.TypeUBigInt,
		"go_double":  duckdb.TypeDouble,
		"go_varchar": duckdb.TypeVarchar,
		"go_blob":    duckdb.TypeBlob,
	} {
		if err := registerCallback(conn, name, result); err != nil {
			return err
		}
	}
	return nil
}

func registerCallback(conn duckdb.Connection, name string, result duckdb.Type) error {
	function := duckdb.CreateScalarFunction()
	defer duckdb.DestroyScalarFunction(&function)
	argumentType, resultType := duckdb.CreateLogicalType(duckdb.TypeAny), duckdb.CreateLogicalType(result)
	defer duckdb.DestroyLogicalType(&argumentType)
	defer duckdb.DestroyLogicalType(&resultType)

	duckdb.ScalarFunctionSetName(function, name)
	duckdb.ScalarFunctionSetVarargs(function, argumentType)
	duckdb.ScalarFunctionSetReturnType(function, resultType)
	duckdb.ScalarFunctionSetSpecialHandling(function)
	duckdb.ScalarFunctionSetFunction(function, C.shimEngineCallback)
	if duckdb.RegisterScalarFunction(conn, function) == duckdb.StateError {
		return fmt.Errorf("registering %s failed", name)
	}
	return nil
}

//export shimEngineCallback
func shimEngineCallback(info, input, output unsafe.Pointer) {
	fail := func(message string) { duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, message) }
	// A panic must not unwind through DuckDB's frames.
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Sprint("a function of shim's failed: ", cause))
		}
	}()
	if err := callback(duckdb.DataChunk{Ptr: input}, duckdb.Vector{Ptr: output}); err != nil {
		fail(failureText(err))
	}
}

// failureText is an error as DuckDB can carry it, whatever bytes it holds.
func failureText(err error) string { return strconv.QuoteToASCII(err.Error()) }

func callback(input duckdb.DataChunk, output duckdb.Vector) error {
	columns, size, err := readChunk(input)
	if err != nil || size == 0 {
		return err
	}
	r := cgo.Handle(columns[0].integer(0)).Value().(*run)
	if err := r.call(int(columns[1].integer(0)), columns[2:], size, output); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failures = append(r.failures, err)
		return err
	}
	return nil
}
