package expr

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"shim/reconstruct/schema"
)

// This file makes the SQL that calls Go functions.

// compute is a schema.Func's Compute.
type compute = func(args schema.Row, scratch []byte) (schema.Value, error)

const strictWarning = "a value in a recursive CTE that the source warns of, which there is an error"

// call returns f of args, with the type of result. It is NULL if any argument is.
func (b *Builder) call(result Expr, f compute, args ...Expr) Expr {
	return b.callFunc(result, schema.Func{Compute: f}, args...)
}

func (b *Builder) callFunc(result Expr, f schema.Func, args ...Expr) Expr {
	if slices.ContainsFunc(args, func(e Expr) bool { return e.isNull() }) {
		b.passOver(args)
		return constant(result, null)
	}
	if lenient := f.Compute; b.Strict && (result.isTemporal() || result.isNumber()) {
		f.Compute = func(row schema.Row, scratch []byte) (schema.Value, error) {
			v, err := lenient(row, scratch)
			if v.Null && err == nil {
				err = Unsupported(strictWarning)
			}
			return v, err
		}
	}
	return b.apply(result, f, true, args)
}

// callWithNulls is call for a function that handles NULL itself.
func (b *Builder) callWithNulls(result Expr, f compute, args ...Expr) Expr {
	return b.apply(result, schema.Func{Compute: f}, false, args)
}

// sharedCall is a call of the function of some name.
type sharedCall struct {
	name, args string
	result     Expr
}

// callShared is call, but gives the same SQL for the same name and arguments, which DuckDB then computes once.
func (b *Builder) callShared(name string, result Expr, f compute, args ...Expr) Expr {
	this := sharedCall{name: name, args: joinSQL(args)}
	for _, earlier := range b.shared {
		if earlier.name == this.name && earlier.args == this.args {
			return earlier.result
		}
	}
	this.result = b.call(result, f, args...)
	b.shared = append(b.shared, this)
	return this.result
}

// appending is a function from bytes to bytes.
func appending(f func(dst, text []byte) ([]byte, error)) schema.Func {
	return schema.Func{Append: f, Compute: func(args schema.Row, scratch []byte) (schema.Value, error) {
		text, err := f(scratch, args[0].Bytes)
		return schema.Value{Bytes: text}, err
	}}
}

// predicate is call for a function that gives 1 or 0.
func (b *Builder) predicate(f compute, args ...Expr) Expr {
	return asCondition(b.call(integerResult(1), f, args...))
}

// test is predicate for a function of one string.
func (b *Builder) test(f func(text, scratch []byte) bool, e Expr) Expr {
	return asCondition(b.callFunc(integerResult(1), schema.Func{Test: f, Compute: func(args schema.Row, scratch []byte) (schema.Value, error) {
		return boolValue(f(args[0].Bytes, scratch))
	}}, e))
}

func asCondition(e Expr) Expr {
	e.condition = "(" + e.SQL + " <> 0)"
	if rest, ok := strings.CutPrefix(e.SQL, "go_bigint"); ok {
		e.condition = "go_boolean" + rest
	}
	return e
}

// apply runs f at once if all arguments are constants.
func (b *Builder) apply(result Expr, f schema.Func, skipsNulls bool, args []Expr) Expr {
	if b.err != nil {
		return constant(result, null)
	}
	result = result.madeOf(args...)
	if allConst(args) {
		v, err := f.Compute(mapped(args, func(e Expr) schema.Value { return e.Value }), nil)
		if err != nil {
			b.Fail(err)
			v = null
		}
		v.Bytes = bytes.Clone(v.Bytes)
		return constant(result, v)
	}
	result = result.At(b.invoke(result.duckType(), f, skipsNulls, args))
	result.Nullable = true
	return result
}

// invoke returns the SQL that calls f, by the convention of engine.Query. Constants stay in Go.
func (b *Builder) invoke(duckType string, f schema.Func, skipsNulls bool, args []Expr) string {
	index := len(b.Funcs)
	if skipsNulls {
		index = ^index
	}
	var sql strings.Builder
	sql.WriteString("go_" + strings.ToLower(duckType) + "('query', " + strconv.Itoa(index))
	all, places := make(schema.Row, len(args)), []int(nil)
	for i := range args {
		if all[i] = args[i].Value; !args[i].Const {
			places = append(places, i)
			sql.WriteString(", " + args[i].storedSQL())
		}
	}
	if inner := f.Compute; len(places) < len(args) {
		f.Compute = func(passed schema.Row, scratch []byte) (schema.Value, error) {
			row := append(passed[len(passed):], all...)
			for i, place := range places {
				row[place] = passed[i]
			}
			return inner(row, scratch)
		}
	}
	b.Funcs = append(b.Funcs, f)
	sql.WriteByte(')')
	return sql.String()
}

// storedSQL is e.SQL with a wide DECIMAL as text.
func (e *Expr) storedSQL() string {
	if e.Kind == schema.Decimal && e.InBytes() && !e.spelled {
		return cast(e.SQL, "VARCHAR")
	}
	return e.SQL
}

// Unless returns e, but ends the query with error 1235 at a row that meets the condition.
func (b *Builder) Unless(condition string, e Expr, construct string) Expr {
	check := b.invoke("BOOLEAN", schema.Func{Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
		if args[0].Int != 0 {
			return null, Unsupported("%s", construct)
		}
		return boolValue(true)
	}}, false, []Expr{{SQL: condition}})
	return e.At("CASE WHEN " + check + " THEN " + e.SQL + " END")
}
