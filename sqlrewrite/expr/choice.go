package expr

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/reconstruct/schema/scalar"
)

// Unify returns the list in the one type that the server gives to a choice among them.
func (b *Builder) Unify(list []Expr) []Expr {
	present := slices.DeleteFunc(slices.Clone(list), func(e Expr) bool { return e.Kind == 0 })
	if len(present) == 0 {
		return list
	}
	// A choice among string parameters alone still takes its type from its place.
	untyped := !slices.ContainsFunc(present, func(e Expr) bool { return !e.param || !e.isString() })
	scale := slices.Max(mapped(present, func(e Expr) int { return e.Scale }))
	ragged := slices.ContainsFunc(present, func(e Expr) bool { return e.Scale < scale && (!e.Const || e.Value.Int != 0) })
	bareZero := slices.ContainsFunc(present, func(e Expr) bool { return e.Scale < scale })
	branches, unified := present, b.unifyValues(b.paramChoices(present))
	expected := b.claimOfChoice(unified[0], branches)
	shared := unified[0].madeOf(unified...)
	shared.holding = holding{ragged: ragged, bareZero: bareZero}
	shared = shared.holdingAs(branches...)
	borrowed := slices.ContainsFunc(branches, func(branch Expr) bool { return branch.lends(shared) })
	present = mapped(unified, func(e Expr) Expr {
		e.param, e.holding, e.borrowed, e.cuts = untyped, shared.holding, borrowed, shared.cuts
		return e.claiming(expected)
	})
	model := present[0]
	return mapped(list, func(e Expr) Expr {
		if e.Kind == 0 {
			return constant(model, null)
		}
		e, present = present[0], present[1:]
		return e
	})
}

func (b *Builder) unifyValues(list []Expr) []Expr {
	var numbers, dates, times, same int
	for _, e := range list {
		if e.Kind == list[0].Kind {
			same++
		}
		switch {
		case e.Kind == schema.Bit:
			b.Refuse("%s as a result of CASE, IF, COALESCE or UNION", describe(e))
		case e.isNumber():
			numbers++
		case e.HasDate():
			dates++
		case e.Kind == schema.Time:
			times++
		}
	}
	switch special := slices.IndexFunc(list, func(e Expr) bool { return e.Kind >= schema.JSON }); {
	case special >= 0 && same == len(list):
		return list
	case special >= 0, times > 0 && dates > 0:
		b.Refuse("a choice between %s and another type", describe(list[max(special, 0)]))
		return list
	case numbers == len(list):
		return b.unifyNumbers(list, same == len(list))
	case dates == len(list), times == len(list):
		t := schema.Type{Kind: list[0].Kind}
		if same < len(list) {
			t.Kind, list = schema.DateTime, mapped(list, b.dateTime)
		}
		for _, e := range list {
			t.Scale = max(t.Scale, e.Scale)
		}
		return mapped(list, func(e Expr) Expr {
			e = e.retyped(t)
			e.twoFaced = same < len(list)
			return e
		})
	}
	twoFaced := slices.ContainsFunc(list, hasOwnNumber)
	list = b.commonText(list)
	size := slices.Max(mapped(list, func(e Expr) int64 { return e.Size }))
	for i := range list {
		list[i].Size, list[i].twoFaced = size, twoFaced
	}
	return list
}

// branches is Unify for the results of a choice. Beside a binary one, the servers may still count a text's characters, or convert them.
func (b *Builder) branches(list []Expr) []Expr {
	mixed := slices.ContainsFunc(list, func(e Expr) bool { return e.Kind == schema.Binary })
	return b.Unify(mapped(list, func(e Expr) Expr {
		if !mixed || e.Kind != schema.Text || e.ascii || e.IsUTF8() && !b.mariaDB() {
			return e
		}
		return b.checked(e, func(v schema.Value) bool { return charset.IsASCII(v.Bytes) },
			"a choice between a binary string and text outside ASCII, which the source takes for either; CAST the text AS BINARY")
	}))
}

// hasOwnNumber tells whether e as a number may be another than its text as a number.
func hasOwnNumber(e Expr) bool {
	return e.twoFaced || e.Kind != schema.Text && e.Kind != schema.Binary && e.Kind != schema.Integer
}

func (b *Builder) unifyNumbers(list []Expr, sameKind bool) []Expr {
	has := func(kind schema.Kind) bool {
		return slices.ContainsFunc(list, func(e Expr) bool { return e.Kind == kind })
	}
	// FLOAT with a small literal stays FLOAT on MySQL, and becomes DOUBLE on MariaDB.
	onlyLiterals := !slices.ContainsFunc(list, func(e Expr) bool {
		n, ok := e.ConstInt()
		return e.Kind != schema.Float && (!ok || n < 0 || n > 1<<24)
	})
	floatResult := has(schema.Float) && (sameKind || onlyLiterals && !b.mariaDB())
	if sameKind && has(schema.Year) {
		b.Refuse("a choice between YEAR values")
	}
	if has(schema.Float) && (has(schema.Integer) || has(schema.Year)) && !has(schema.Double) && !onlyLiterals {
		b.Refuse("a choice between FLOAT and an integer")
	}
	list = mapped(list, b.number)
	var whole, scale, carried, floatScale, unsigned int
	var spelled, huge bool
	for _, e := range list {
		whole, scale, carried = max(whole, e.wholeDigits()), max(scale, e.Scale), max(carried, e.carried())
		floatScale, spelled = max(floatScale, e.floatScale()), spelled || e.spelled
		if e.Unsigned {
			unsigned, huge = unsigned+1, huge || e.wholeDigits() > schema.MaxCompactDigits
		}
	}
	switch {
	case has(schema.Double):
		t := doubleResult(floatScale).Type
		if floatResult {
			t.Kind = schema.Float
		}
		return mapped(list, func(e Expr) Expr { return b.double(e).retyped(t) })
	case !has(schema.Decimal) && (unsigned == len(list) || unsigned == 0 || !huge && !b.mariaDB()):
		return mapped(list, func(e Expr) Expr {
			e = e.retyped(integerType(unsigned == len(list)))
			e.digits = whole
			return e
		})
	}
	result := b.spelledDecimal(whole, scale, carried)
	return mapped(list, func(e Expr) Expr {
		if result.hidden == 0 && !spelled && !e.Const && whole+scale <= maxNativeDigits {
			unified := Expr{Type: result.Type, Nullable: e.Nullable}
			return unified.At(cast(e.SQL, unified.duckType()))
		}
		if result.hidden == 0 {
			return inDuckDB(b.mapDecimal(e, whole, scale, func(d decimal.Decimal) (decimal.Decimal, error) { return d, nil }))
		}
		return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) { return decimalValue(e.decimalOf(args[0])) }, e)
	})
}

// inDuckDB gives a wide constant the form that other values of its type have.
func inDuckDB(e Expr) Expr {
	if e.Const && e.spelled {
		return native(e.At(e.SQL))
	}
	return e
}

// Case returns the result of the first condition that holds, else the last of results.
func (b *Builder) Case(conditions, results []Expr) Expr {
	tests := mapped(conditions, b.Condition)
	choose := func(values []Expr) Expr {
		var sql strings.Builder
		for i, test := range tests {
			sql.WriteString(" WHEN " + test + " THEN " + values[i].SQL)
		}
		e := values[0].At("CASE" + sql.String() + " ELSE " + values[len(tests)].SQL + " END")
		e.Nullable = anyNullable(results...)
		return e
	}
	e := b.withHeldChoice(b.chosen(choose(b.branches(results)), results), results, func(values []Expr) string { return choose(values).SQL })
	ragged := func(r Expr) bool { return r.Kind != 0 && (r.Scale != e.Scale || r.shown != nil) }
	if e.Kind == schema.Decimal && !b.mariaDB() && slices.ContainsFunc(results, ragged) {
		shown := choose(b.commonText(results))
		e.shown = &shown
	}
	printsOtherwise := func(r Expr) bool {
		return r.twoTexted || r.Zerofill || r.Kind == schema.Year || e.isFloat() && r.Kind != 0 && (r.Kind != e.Kind || r.floatScale() != e.floatScale())
	}
	if e.twoTexted = e.isNumber() && !b.mariaDB() && slices.ContainsFunc(results, printsOtherwise); e.twoTexted {
		e.branchText = func() Expr { return choose(b.commonText(results)) }
	}
	return e
}

// CaseOf is Case with the conditions subject = each of values.
func (b *Builder) CaseOf(subject Expr, values, results []Expr) Expr {
	if subject.typeOf != nil && areTextConstants(values) {
		return b.Case(mapped(values, func(value Expr) Expr { return b.Compare("=", subject, value) }), results)
	}
	keys := b.comparable(b.cased(subject, values)...)
	return b.Case(mapped(keys[1:], func(key Expr) Expr { return Truth(keys[0].SQL+" = "+key.SQL, true) }), results)
}

func (b *Builder) coalesce(args []Expr) Expr {
	unified := b.branches(args)
	for i := 0; i < len(unified)-1 && unified[i].HasDate(); i++ {
		// Inside a function that needs a real date, the servers pass over the others as they do over NULL.
		unified[i] = b.inCalendar(unified[i], "COALESCE or IFNULL of a date that is not in the calendar; use IF(x IS NULL, ...)")
	}
	if at := slices.IndexFunc(unified, func(e Expr) bool { return !e.isNull() }); allConst(args) && at >= 0 && unified[at].isString() {
		// Its digits of a second are those of its value, if it is read as a date.
		return unified[at]
	}
	e := unified[0].At("coalesce(" + joinSQL(unified) + ")")
	e.Nullable = !slices.ContainsFunc(args, func(e Expr) bool { return !e.Nullable })
	return b.withHeldChoice(b.chosen(e, args), args, func(values []Expr) string { return "coalesce(" + joinSQL(values) + ")" })
}

func (b *Builder) inCalendar(e Expr, construct string) Expr {
	return b.checked(e, func(v schema.Value) bool {
		return v.Int != 0 && (e.Kind == schema.Timestamp || isReal(scalar.Unpack(v.Int)))
	}, construct)
}

func (b *Builder) nullIf(args []Expr) Expr {
	if args[0].param {
		return b.refuseParam()
	}
	e := b.Case([]Expr{b.Compare("=", args[0], args[1])}, []Expr{Null(), args[0]})
	if e.isTemporal() && e.Scale > 0 && !b.mariaDB() {
		e = b.checked(e, func(v schema.Value) bool { return v.Int%scalar.Second == 0 },
			"NULLIF of a time with a fraction of a second, which MySQL rounds in some uses; use IF(x = y, NULL, x)")
	}
	e.unsureNull, e.scaleless = args[0].Const && !b.mariaDB(), args[0].scaleless
	return b.passing(e, args[0])
}

// extreme is LEAST if sign is -1, and GREATEST if it is 1.
func extreme(sign int) builder {
	return func(b *Builder, args []Expr) Expr {
		first := args[0]
		for _, e := range args {
			if e.Kind == 0 && b.mariaDB() && (first.isNumber() || args[1].isNumber()) {
				return constant(doubleResult(0), null)
			}
			if e.isNull() {
				return constant(b.Unify(args)[0], null)
			}
			if e.isString() != first.isString() || e.isTemporal() != first.isTemporal() || e.Kind == schema.Float || e.Kind == schema.Year || isJSON(e) {
				return b.Refuse("LEAST or GREATEST of %s and %s", describe(first), describe(e))
			}
		}
		args = b.Unify(args)
		result, key := args[0], b.Key
		if result.Kind == schema.Decimal {
			key, result.spelled = b.decimalKey, true
		}
		values, keys := args, mapped(args, key)
		if result.HasDate() {
			values = mapped(args, func(e Expr) Expr { return b.inCalendar(e, "LEAST or GREATEST of a date that is not in the calendar") })
		}
		n := len(values)
		e := b.call(result, func(row schema.Row, _ []byte) (schema.Value, error) {
			best := 0
			for i := 1; i < n; i++ {
				switch order := keys[0].order(row[n+i], row[n+best]); {
				case order == sign:
					best = i
				case order == 0 && (result.HasSpellings() || result.isFloat()) && !row[i].Equal(row[best]):
					return null, Unsupported("LEAST or GREATEST of values that are equal but spelled differently")
				}
			}
			if result.Kind == schema.Decimal {
				return decimalValue(values[best].decimalOf(row[best]))
			}
			return row[best], nil
		}, slices.Concat(values, keys)...)
		e.twoFaced, e.collated = e.isString(), e.isString()
		return native(e)
	}
}

// order compares two values of a key.
func (e *Expr) order(x, y schema.Value) int {
	switch e.duckType() {
	case "DOUBLE":
		return cmp.Compare(x.Float(), y.Float())
	case "UBIGINT":
		return cmp.Compare(uint64(x.Int), uint64(y.Int))
	}
	return cmp.Or(cmp.Compare(x.Int, y.Int), bytes.Compare(x.Bytes, y.Bytes))
}
