package expr

import (
	"encoding/binary"
	"strings"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// Rows is what an aggregate ranges over: a group, or a window's frame.
type Rows interface {
	// Reduce returns SQL for a DuckDB aggregate of args.
	Reduce(function, args string) string
	// Pick returns SQL for value in the row where by is least.
	Pick(value, by string) string
	// Order returns SQL that numbers the rows, if any, and whether the server reads them in that order.
	Order() (ordinal string, natural bool)
	// Number returns that order if it is the server's, and that of one integer.
	Number() (Sort, bool)
	// Streamed tells that the server keeps its running result in memory, and never rounds it into a table.
	Streamed() bool
	// Tabled tells that it keeps that in a table, unless it has a secondary index to read the groups along.
	Tabled() bool
}

// Sort is one item of an ORDER BY.
type Sort struct {
	SQL  string
	Desc bool
	// Total tells that SQL is an Ordinal.
	Total bool
	// Integer tells that SQL is known to be a BIGINT, or with Unsigned a UBIGINT.
	Integer, Unsigned bool
}

// Direction places NULL as the servers do: below every value.
func (s Sort) Direction() string {
	switch {
	case s.Desc:
		return "DESC NULLS LAST"
	case s.Total:
		return "ASC NULLS LAST"
	}
	return "ASC NULLS FIRST"
}

// Ordinal returns one value, never NULL, that rises in that order.
func Ordinal(order ...Sort) string {
	items := make([]string, len(order))
	for i, s := range order {
		items[i] = s.SQL + ", '" + s.Direction() + "'"
	}
	return "create_sort_key(" + strings.Join(items, ", ") + ")"
}

// aggregate makes a call of one aggregate function.
type aggregate func(b *Builder, args []Expr, distinct bool, rows Rows) Expr

// aggregates is the table of aggregate functions but GROUP_CONCAT, whose syntax is its own.
func aggregates() map[string]aggregate {
	sum := func(average bool) aggregate {
		return func(b *Builder, args []Expr, distinct bool, rows Rows) Expr {
			return b.sum(args[0], average, distinct, rows)
		}
	}
	extreme := func(name string) aggregate {
		return func(b *Builder, args []Expr, _ bool, rows Rows) Expr {
			e := b.extremeRow(name, args[0], rows)
			e.picked, e.scaleless = args[0].picked || args[0].Members != nil, args[0].scaleless
			return e
		}
	}
	return map[string]aggregate{
		"count": (*Builder).countRows, "sum": sum(false), "avg": sum(true), "min": extreme("min"), "max": extreme("max"),
		"std": variance(false, true), "stddev": variance(false, true), "stddev_pop": variance(false, true), "stddev_samp": variance(true, true),
		"variance": variance(false, false), "var_pop": variance(false, false), "var_samp": variance(true, false),
		"bit_and": bitwise("bit_and", -1), "bit_or": bitwise("bit_or", 0), "bit_xor": bitwise("bit_xor", 0),
		"json_arrayagg": (*Builder).jsonArrayAgg, "json_objectagg": (*Builder).jsonObjectAgg,
	}
}

// bitwise is BIT_AND, BIT_OR or BIT_XOR, which give empty for no rows.
func bitwise(function string, empty int64) aggregate {
	return func(b *Builder, args []Expr, _ bool, rows Rows) Expr {
		none := Constant(integerType(true), schema.Value{Int: empty}).claiming(anyInteger())
		return none.At("coalesce(" + rows.Reduce(function, b.Bitwise("|", args[0], Int(0)).SQL) + ", " + none.SQL + ")")
	}
}

// Aggregate applies the aggregate function of that name, in lower case.
func (b *Builder) Aggregate(name string, args []Expr, distinct bool, rows Rows) Expr {
	if distinct || name == "min" || name == "max" {
		b.RequireOrder(args...)
	}
	if f, ok := aggregates()[name]; ok {
		return f(b, args, distinct, rows)
	}
	return b.Refuse("the aggregate %s()", strings.ToUpper(name))
}

func (b *Builder) countRows(args []Expr, distinct bool, rows Rows) Expr {
	if distinct {
		args = mapped(args, b.Buffered)
	}
	counted := args[0].SQL
	switch {
	case distinct && len(args) > 1:
		present := mapped(args, func(e Expr) string { return e.SQL + " IS NOT NULL" })
		counted = "DISTINCT CASE WHEN " + strings.Join(present, " AND ") + " THEN row(" + joinSQL(mapped(args, b.Key)) + ") END"
	case distinct:
		counted = "DISTINCT " + b.Key(args[0]).SQL
	case args[0].Const && !args[0].Value.Null:
		counted = "*"
	}
	e := integerResult(19).At(cast(rows.Reduce("count", counted), "BIGINT"))
	e.counted = true
	return e.claiming(anyInteger())
}

// sumDigits is how many digits the servers add to a sum's precision.
const sumDigits = 22

func (b *Builder) sum(e Expr, average, distinct bool, rows Rows) Expr {
	if e.isTemporal() {
		return b.Refuse("SUM or AVG of %s", describe(e))
	}
	expected := b.claimOf(e)
	if e = b.number(e); e.isFloat() {
		if distinct {
			return b.Refuse("SUM(DISTINCT) or AVG(DISTINCT) of floats")
		}
		return b.floatSum(e, average, rows)
	}
	if !rows.Streamed() || distinct {
		e = b.settleExactly(e, "SUM or AVG of unrounded quotients by group, which the source rounds by its plan; ROUND them first")
	}
	term := e.SQL
	if e.spelled {
		term = cast(term, nativeDecimal(maxNativeDigits, min(e.carried(), maxNativeDigits-1)))
		if e.carried() >= maxNativeDigits {
			b.Refuse("SUM or AVG of numbers with %d digits after the point", e.carried())
		}
	}
	if distinct {
		term = "DISTINCT " + term
	}
	total := Expr{Type: decimalType(e.wholeDigits()+sumDigits+e.Scale, e.Scale), Nullable: true}
	total.SQL = cast(rows.Reduce("sum", term), nativeDecimal(maxNativeDigits, e.carried()))
	if total.hidden = e.hidden; e.hidden > 0 || total.Precision > maxNativeDigits {
		total.SQL, total.spelled = cast(total.SQL, "VARCHAR"), true
	}
	if total = b.withHeldSum(total, e, rows); !average {
		return total.claiming(claim{digits: expected.digits + sumDigits})
	}
	mean := b.Divide(total, integerResult(19).At(cast(rows.Reduce("count", term), "BIGINT")))
	mean.Precision = min(e.wholeDigits()+mean.Scale, maxDigits)
	return mean.claiming(claim{digits: expected.digits, short: expected.short, late: rows.Tabled()})
}

// RecodedExtreme prepares text that is made from other character sets for MIN or MAX by group. The servers
// take it for one in the set that their buffer had last, and so convert it a second time.
func (b *Builder) RecodedExtreme(e Expr) Expr {
	if e.Kind != schema.Text {
		return e
	}
	return b.checked(e, func(v schema.Value) bool { return charset.IsASCII(v.Bytes) },
		"MIN or MAX by group of text that is made from another character set or a CAST, which the source garbles outside ASCII; convert the result instead")
}

// extremeRow is MIN or MAX.
func (b *Builder) extremeRow(function string, e Expr, rows Rows) Expr {
	switch {
	case e.Kind == schema.Enum, e.Kind == schema.Set, isJSON(e):
		e = b.text(e)
	case e.Kind == schema.Bit, e.Kind == schema.Year && !rows.Streamed(), e.Zerofill && e.Kind != schema.Year && !rows.Streamed():
		return b.Refuse("MIN or MAX of BIT, or by group of YEAR or ZEROFILL")
	case e.Kind == schema.Float && e.Type.SQL == "" && b.mariaDB():
		// It keeps a choice among FLOAT values as a DOUBLE.
		e = b.Buffered(b.number(e))
	case e.Kind == schema.Float && e.Type.SQL == "" && rows.Tabled():
		return b.Refuse("MIN or MAX by group of a choice among FLOAT values, whose type MySQL changes as it runs; CAST it AS DOUBLE")
	case e.Kind == schema.Year, e.Zerofill:
		e = b.number(e)
	case !rows.Streamed():
		e = b.Buffered(e)
	}
	result := b.passing(e.At(""), e)
	result.Nullable = true
	var key Expr
	if e.spelled {
		key = b.decimalKey(e)
	} else if key = b.Key(e); key.SQL == e.SQL {
		return result.At(rows.Reduce(function, e.SQL))
	}
	weighed := e.Kind == schema.Text && e.HasSpellings()
	if function == "max" && weighed {
		key = b.call(key, func(args schema.Row, scratch []byte) (schema.Value, error) {
			return bytesValue(appendInverted(scratch, args[0].Bytes))
		}, key)
	}
	pick := func(tie Sort) string {
		if weighed {
			// Such a key ends by itself, so DuckDB need not go over it byte by byte. It passes over a NULL.
			return rows.Pick(e.SQL, "("+key.SQL+" || "+Ordinal(tie)+")")
		}
		// NULL comes last in both directions.
		return rows.Pick(e.SQL, Ordinal(Sort{SQL: e.SQL + " IS NULL"}, Sort{SQL: key.SQL, Desc: function == "max"}, tie))
	}
	if ordinal, natural := rows.Order(); natural {
		return result.At(pick(Sort{SQL: ordinal}))
	}
	if result = result.At(pick(Sort{SQL: e.SQL})); !e.HasSpellings() {
		return result
	}
	return b.Unless(result.SQL+" <> "+pick(Sort{SQL: e.SQL, Desc: true}), result, ambiguousValue)
}

// appendInverted turns the order of keys around.
func appendInverted(dst, key []byte) []byte {
	for ; len(key) >= 8; key = key[8:] {
		dst = binary.NativeEndian.AppendUint64(dst, ^binary.NativeEndian.Uint64(key))
	}
	for _, c := range key {
		dst = append(dst, ^c)
	}
	return dst
}

const ambiguousValue = "a value that depends on the source's plan, since the rows of a group differ in it or in its spelling"

// Representative returns the value that the server shows for a group: that of the first row it reads.
func (b *Builder) Representative(e Expr, rows Rows) Expr {
	if ordinal, natural := rows.Order(); natural {
		return e.At(rows.Pick(e.SQL, ordinal))
	}
	least := e.At(rows.Reduce("min", e.SQL))
	differs := least.SQL + " <> " + rows.Reduce("max", e.SQL)
	if e.Nullable {
		differs += " OR " + rows.Reduce("count", e.SQL) + " NOT IN (0, " + rows.Reduce("count", "*") + ")"
	}
	return b.Unless(differs, least, ambiguousValue)
}
