// Package expr builds typed expressions that DuckDB evaluates as MySQL or
// MariaDB would. An operation is native DuckDB SQL where the two are known to
// agree, and otherwise a Go function that the SQL calls. It knows no syntax.
package expr

import (
	"encoding/hex"
	"math"
	"strconv"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// Expr is a typed expression. Its zero Kind is the type of a bare NULL.
type Expr struct {
	schema.Type
	// SQL gives the stored form, in the DuckDB type that duckType names.
	SQL      string
	Nullable bool
	// Const tells that Value is known.
	Const bool
	Value schema.Value
	// Column is set if the expression is a table's column and nothing more.
	Column *schema.Column

	// condition is the same as a BOOLEAN, for an expression that is 0, 1 or NULL.
	condition string
	// digits bounds an Integer more closely than its Size.
	digits int
	// claim has no digits on a table's column or a literal; claimOf knows those too.
	claim claim
	// year marks YEAR(), which MySQL stores as a YEAR in a UNION.
	year bool
	// spelled marks a Decimal held as text, as is each wide constant.
	spelled bool
	// hidden is the scale of a spelled Decimal that carries more digits than it
	// shows: the servers divide to nine digits or more, and round late.
	hidden int
	// held, if set, makes a Decimal with the digits that the server holds.
	held func() Expr
	holding
	// rough is a quotient without the check of its digits from the ninth on.
	rough *Expr
	// shown is the text of a CASE that MySQL prints in the scale of the branch it took.
	shown *Expr
	// day is a DateTime's date, where that is cheaper to compute by itself.
	day *Expr
	// operands are the dividend and the divisor of a quotient of exact numbers.
	operands *[2]Expr
	// typeOf is the document of a JSON_TYPE.
	typeOf *Expr
	// maker is what gave a string, where that matters.
	maker maker
	// declared is the length that CAST gives to a string. On a number it tells that the type is the server's too.
	declared int64
	// narrow marks an unsigned Integer that DuckDB holds as a BIGINT.
	narrow bool
	// counted marks an Integer that is known to be no boolean.
	counted bool
	// unsureNull marks a NULLIF that MySQL's IS NULL gets wrong.
	unsureNull bool
	quirks
	// coercibility decides whose collation wins; ascii tells that any character set can hold the text.
	coercibility coercibility
	ascii        bool
	// twoFaced marks a value whose number is not that of its text: a hex literal, or a
	// CASE over mixed types, which gives its branch's. MySQL may give a param the type that its place suggests.
	twoFaced, param bool
}

type maker uint8

const (
	dateFunction maker = iota + 1
	concatenation
	extraction
)

const (
	// maxNativeDigits is the widest DECIMAL of DuckDB.
	maxNativeDigits = 38
	maxDigits       = 65
	maxScale        = 30
)

var null = schema.Value{Null: true}

func integerType(unsigned bool) schema.Type {
	return schema.Type{Kind: schema.Integer, Size: 8, Unsigned: unsigned}
}

func decimalType(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: min(max(precision, scale, 1), maxDigits), Scale: scale}
}

// duckType is the DuckDB type of e.SQL.
func (e *Expr) duckType() string {
	switch {
	case e.spelled:
		return "VARCHAR"
	case e.Kind == schema.Decimal:
		return nativeDecimal(e.Precision, e.Scale)
	case e.IsUTF8():
		return "VARCHAR"
	case e.InBytes():
		return "BLOB"
	case e.isFloat():
		return "DOUBLE"
	case e.Kind == schema.Bit, e.Kind == schema.Set, e.Kind == schema.Integer && e.Unsigned && !e.narrow:
		return "UBIGINT"
	}
	return "BIGINT"
}

func nativeDecimal(precision, scale int) string {
	if precision > schema.MaxCompactDigits {
		precision = maxNativeDigits
	}
	return "DECIMAL(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + ")"
}

func cast(sql, duckType string) string { return "CAST(" + sql + " AS " + duckType + ")" }

func (e *Expr) isFloat() bool { return e.Kind == schema.Float || e.Kind == schema.Double }
func (e *Expr) isExact() bool { return e.Kind == schema.Integer || e.Kind == schema.Decimal }
func (e *Expr) isNumber() bool {
	return e.isExact() || e.isFloat() || e.Kind == schema.Year || e.Kind == schema.Bit
}

func (e *Expr) isString() bool {
	return e.Kind == schema.Text || e.Kind == schema.Binary || e.Kind == schema.Enum || e.Kind == schema.Set
}

// HasDate tells whether e is a DATE, DATETIME or TIMESTAMP.
func (e *Expr) HasDate() bool {
	return e.Kind == schema.Date || e.Kind == schema.DateTime || e.Kind == schema.Timestamp
}

func (e *Expr) isTemporal() bool { return e.HasDate() || e.Kind == schema.Time }
func (e *Expr) isNull() bool     { return e.Const && e.Value.Null }

// At returns an expression of e's type that is read from sql.
func (e Expr) At(sql string) Expr {
	e.SQL, e.Const, e.Value, e.Column = sql, false, schema.Value{}, nil
	e.condition, e.shown, e.day, e.operands, e.typeOf, e.held, e.maker = "", nil, nil, nil, nil, nil, 0
	e.branchText, e.rough = nil, nil
	return e
}

func (e Expr) nullableAs(other Expr) Expr {
	e.Nullable = other.Nullable
	return e
}

// OfColumn returns a table's column, whose stored form sql gives.
func OfColumn(column *schema.Column, sql string) Expr {
	e := Expr{Type: column.Type, SQL: sql, Nullable: column.Nullable, Column: column}
	if e.Kind == schema.Decimal && e.InBytes() {
		if e.spelled = e.Precision > maxNativeDigits || e.Scale == maxNativeDigits; !e.spelled {
			e.SQL = cast(sql, e.duckType())
		}
	}
	return e
}

// Null returns the literal NULL.
func Null() Expr { return constant(Expr{coercibility: ignorable}, null) }

// Int returns an integer constant.
func Int(n int64) Expr { return Constant(integerType(false), schema.Value{Int: n}) }

// IntLiteral returns a number as it was written, or TRUE or FALSE. JSON tells them apart.
func IntLiteral(n int64, boolean bool) Expr {
	e := Int(n)
	if e.counted = !boolean; boolean {
		e.condition = "(" + e.SQL + " <> 0)"
	}
	return e
}

// Constant returns a value of a type other than Text.
func Constant(t schema.Type, v schema.Value) Expr {
	return constant(Expr{Type: t, coercibility: coercible}, v)
}

// constant returns v with the type of e. A string is spelled in hex, so no text of a user's is ever SQL.
func constant(e Expr, v schema.Value) Expr {
	e = e.At("")
	e.Const, e.Value, e.Nullable = true, v, v.Null
	e.spelled = e.spelled || e.Kind == schema.Decimal && e.InBytes() && !v.Null
	var text string
	switch duckType := e.duckType(); {
	case v.Null:
		e.SQL = cast("NULL", duckType)
		return e
	case duckType == "VARCHAR":
		e.SQL = "decode(unhex('" + hex.EncodeToString(v.Bytes) + "'))"
		return e
	case duckType == "BLOB":
		e.SQL = "unhex('" + hex.EncodeToString(v.Bytes) + "')"
		return e
	case duckType == "DOUBLE":
		text = strconv.FormatFloat(v.Float(), 'e', -1, 64)
	case duckType == "UBIGINT":
		text = strconv.FormatUint(uint64(v.Int), 10)
	case e.Kind == schema.Decimal:
		text = string(scalar.AppendScaled(nil, v.Int, e.Scale))
	default:
		text = strconv.FormatInt(v.Int, 10)
	}
	if e.Kind == schema.Integer {
		e.digits = len(text)
	}
	e.SQL = "'" + text + "'::" + e.duckType()
	return e
}

// Double returns a DOUBLE constant.
func Double(x float64) Expr {
	return Constant(schema.Type{Kind: schema.Double}, schema.FloatValue(x))
}

func floatValue(x float64) (schema.Value, error) {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return null, Unsupported("a DOUBLE out of range")
	}
	return schema.FloatValue(x), nil
}

func intValue[T int | int64](n T) (schema.Value, error) { return schema.Value{Int: int64(n)}, nil }

func bytesValue(text []byte) (schema.Value, error) { return schema.Value{Bytes: text}, nil }

func boolValue(yes bool) (schema.Value, error) {
	if yes {
		return schema.Value{Int: 1}, nil
	}
	return schema.Value{}, nil
}
