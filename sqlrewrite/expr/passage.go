package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// This file follows a value from one query block to the next. The servers pass
// it on as it is or through a temporary table, which can change it.

// Export returns e as an outer query reads it. add makes SQL a column of the inner query, and returns its name.
func (e Expr) Export(add func(sql string) string) Expr {
	exported := e.At(add(e.SQL))
	if e.shown != nil {
		shown := e.shown.Export(add)
		exported.shown = &shown
	}
	if e.ragged && e.held != nil {
		held := e.held().Export(add)
		exported.held = func() Expr { return held }
	}
	return exported
}

// Buffered returns e as the server reads it back from a temporary table.
func (b *Builder) Buffered(e Expr) Expr {
	if e.param && e.Kind == schema.Decimal {
		return b.refuseParam()
	}
	e = b.storable(b.Settle(e))
	e.shown, e.held, e.branchText, e.rough = nil, nil, nil, nil
	e.twoFaced, e.twoTexted, e.scaleless, e.param, e.holding = false, false, false, false, holding{}
	if e.Kind != 0 && e.coercibility > implicit {
		e.coercibility, e.ascii = implicit, false
	}
	if !b.roundsInTables(e) {
		return e
	}
	return b.call(e, func(args schema.Row, _ []byte) (schema.Value, error) {
		return floatValue(roundedTo(args[0].Float(), e.Scale))
	}, e)
}

// roundsInTables tells a computed float of a fixed scale on MariaDB. MySQL's tables keep all its digits.
func (b *Builder) roundsInTables(e Expr) bool {
	return b.mariaDB() && e.isFloat() && e.Fixed && e.Column == nil
}

// SortedToGroup returns a key of groups that the server forms by a sort. A later step may still put it into a table.
func (b *Builder) SortedToGroup(e Expr) Expr {
	if b.roundsInTables(e) {
		return b.checked(e, func(v schema.Value) bool { return roundedTo(v.Float(), e.Scale) == v.Float() },
			"grouping by a float with more digits than its scale, which MariaDB rounds by its plan; CAST it AS DECIMAL")
	}
	return b.shownAlike(e)
}

// shownAlike returns e, unless its text depends on whether it has been in a temporary table.
func (b *Builder) shownAlike(e Expr) Expr {
	if e.shown == nil {
		return e
	}
	return b.Unless(e.shown.SQL+" <> "+b.text(e.InOneScale()).SQL, e,
		"a CASE or IF whose DECIMAL results differ in scale, which MySQL prints by its plan; CAST it AS DECIMAL")
}

// Concatenated returns an argument of GROUP_CONCAT, which passes through a temporary table and keeps its rank among collations.
func (b *Builder) Concatenated(e Expr) Expr {
	if e.Const || e.isString() || e.Column != nil && !e.HasDate() {
		return e
	}
	buffered := b.Buffered(e)
	buffered.coercibility = e.coercibility
	return buffered
}

// Windowed returns an argument of a window function, which a temporary table holds until its frame is complete.
func (b *Builder) Windowed(e Expr) Expr {
	return b.unclipped(e)
}

// Grouped returns e as a key of GROUP BY or DISTINCT.
func (b *Builder) Grouped(e Expr) Expr {
	if e = b.Buffered(e); !isJSON(e) || b.mariaDB() {
		return e
	}
	return b.checked(e, func(v schema.Value) bool {
		return !isJSONNumber(v.Bytes) || !bytes.ContainsAny(v.Bytes, ".e") || !decimal.RequireFromString(string(v.Bytes)).IsInteger()
	}, "grouping by a JSON number such as 1.0, which MySQL tells from 1 by its plan; CAST it")
}

// roundedTo returns what a DOUBLE(M,D) column makes of x.
func roundedTo(x float64, scale int) float64 {
	whole, unit := math.Floor(x), math.Pow10(scale)
	return math.RoundToEven((x-whole)*unit)/unit + whole
}

// storable refuses the values that a temporary table would replace by others.
func (b *Builder) storable(e Expr) Expr {
	const construct = "a date that is not in the calendar, a huge rounded float or -0, which the source's temporary tables change"
	var fits func(schema.Value) bool
	switch {
	case (e.Kind == schema.Date || e.Kind == schema.DateTime) && b.NoZeroInDates && !b.mariaDB():
		fits = func(v schema.Value) bool { return v.Int == 0 || isReal(scalar.Unpack(v.Int)) }
		if e.Column != nil && e.Kind == schema.DateTime {
			return b.shifted(e, e, func(date int64) (schema.Value, error) {
				if !fits(schema.Value{Int: date - date%scalar.Day}) {
					return null, Unsupported("%s", construct)
				}
				return intValue(date)
			}).nullableAs(e)
		}
	case e.isFloat() && e.Fixed && e.Precision == 0:
		return b.Refuse("grouping a quotient of floats of fixed scale, which the source's temporary tables clip")
	case e.isFloat():
		rounded, keepsSign := e.Fixed && e.Column == nil, !b.mariaDB()
		fits = func(v schema.Value) bool {
			return (!rounded || math.Abs(v.Float()) < 1e15) && (!keepsSign || v.Int != math.MinInt64)
		}
	default:
		return b.unclipped(e)
	}
	return b.checked(e, fits, construct)
}

// checked returns e, but refuses a value that is not good.
func (b *Builder) checked(e Expr, good func(schema.Value) bool, construct string) Expr {
	if e.Kind == schema.Decimal && !e.spelled && !e.Const {
		// A Go function returns no DECIMAL of DuckDB's.
		verdict := b.call(integerResult(1), func(args schema.Row, _ []byte) (schema.Value, error) {
			if !good(args[0]) {
				return null, Unsupported("%s", construct)
			}
			return intValue(1)
		}, e)
		return e.At("CASE WHEN " + verdict.SQL + " IS NOT NULL THEN " + e.SQL + " END")
	}
	return b.call(e, func(args schema.Row, _ []byte) (schema.Value, error) {
		if !good(args[0]) {
			return null, Unsupported("%s", construct)
		}
		return args[0], nil
	}, e).nullableAs(e)
}

// Direct returns e as the server sends it when no temporary table lies between.
// If that is not certain, it refuses the values for which it matters.
func (b *Builder) Direct(e Expr, certain bool) Expr {
	if e = e.Finished(); !certain && !e.claim.late {
		e = b.storable(e)
	}
	if e.isFloat() && e.Column == nil && b.mariaDB() {
		// MariaDB sends no -0.
		e = e.At("(" + e.SQL + " + 0::DOUBLE)")
	}
	if e.shown == nil || !certain {
		return b.shownAlike(e)
	}
	e = e.At(e.shown.SQL)
	e.Precision, e.spelled, e.hidden = max(e.Precision, maxNativeDigits+1), true, 0
	return e
}

// UnionColumn returns the values that the branches of a UNION give to one of its columns, in that column's type.
func (b *Builder) UnionColumn(list []Expr) []Expr {
	some := func(test func(e Expr) bool) bool { return slices.ContainsFunc(list, test) }
	special := func(e Expr) bool { return e.Kind == schema.Year || e.Kind == schema.Bit || e.isFloat() && e.Fixed }
	switch {
	case some(func(e Expr) bool { return e.Zerofill && e.Kind != schema.Year }):
		b.Refuse("a ZEROFILL column in a UNION")
	case some(special):
		if some(func(e Expr) bool { return e.Type.SQL == "" || !e.Same(&list[0].Type) }) {
			b.Refuse("a UNION of YEAR, BIT or a float of fixed scale with another type")
		}
		return list
	case some(func(e Expr) bool { return e.isFloat() || e.Kind == schema.Decimal }) &&
		some(func(e Expr) bool { return e.Kind != 0 && !e.isNumber() }):
		// Written to a text column, these do not print as they do elsewhere.
		b.Refuse("a UNION of strings and numbers that are not integers")
	case !b.mariaDB() && some(func(e Expr) bool { return e.collated && e.isNumber() }) && some(func(e Expr) bool { return e.isString() }):
		b.Refuse("a UNION of strings and the result of a search, whose collation MySQL gives to it; CAST that AS CHAR")
	case some(func(e Expr) bool { return e.year }):
		if some(func(e Expr) bool { return e.Kind != 0 && !e.year }) {
			b.Refuse("a UNION of YEAR() with another type")
		}
		list = mapped(list, func(e Expr) Expr {
			return b.checked(e, func(v schema.Value) bool { return 1901 <= v.Int && v.Int <= 2155 }, "YEAR() outside 1901 to 2155 in a UNION")
		})
	}
	return mapped(b.Unify(list), b.Buffered)
}

// FromSubquery returns the value of a scalar subquery that selects e.
func (b *Builder) FromSubquery(e Expr) Expr {
	switch {
	case e.Kind == schema.Enum, e.Kind == schema.Set:
		// As a number it is sometimes its position and sometimes not.
		e = b.text(e)
		e.twoFaced = true
	case e.isFloat() && e.Fixed && b.mariaDB():
		// MariaDB keeps a subquery's results in a table, and so rounds those that it uses again.
		return b.checked(e, func(v schema.Value) bool {
			return roundedTo(v.Float(), e.Scale) == v.Float() && math.Abs(v.Float()) < 1e15
		},
			"a float with more digits than its scale, as the value of a subquery or a window function")
	case e.Zerofill, e.Kind == schema.Year, e.Kind == schema.Bit:
		return b.Refuse("ZEROFILL, YEAR or BIT as the value of a subquery or a window function")
	case b.mariaDB():
		return b.unclipped(e)
	}
	return e
}

// InOneScale returns a CASE in the scale of its type, whichever branch it takes.
func (e Expr) InOneScale() Expr {
	e.shown = nil
	return e
}

// WindowArgument returns e as a window function takes it.
func (b *Builder) WindowArgument(e Expr) Expr {
	if e.Kind == schema.Float {
		return b.Refuse("a window function of FLOAT")
	}
	e = b.passing(e, e) // the result has its width, and no more
	return b.settleExactly(b.FromSubquery(e), "a window function of an unrounded quotient; ROUND it first")
}
