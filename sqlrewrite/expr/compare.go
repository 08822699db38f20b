package expr

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"shim/reconstruct/schema"
)

// Truth returns a DuckDB condition as the integer 0, 1 or NULL.
func Truth(condition string, nullable bool) Expr {
	e := integerResult(1)
	e.condition = "(" + condition + ")"
	e.SQL, e.Nullable = cast(e.condition, "BIGINT"), nullable
	return e
}

// Condition returns e as a DuckDB BOOLEAN.
func (b *Builder) Condition(e Expr) string {
	if e.condition != "" {
		return e.condition
	}
	if e = b.number(asLiteral(e)); e.spelled {
		e = b.double(e)
	}
	return "(" + e.SQL + " <> 0)"
}

// Not applies NOT.
func (b *Builder) Not(e Expr) Expr { return joining("NOT "+b.Condition(e), e) }

// joining returns a condition that is made of others.
func joining(condition string, terms ...Expr) Expr {
	e := Truth(condition, anyNullable(terms...))
	e.refitted = slices.ContainsFunc(terms, func(term Expr) bool { return term.refitted })
	return e
}

// Connect joins conditions with AND, OR, or <> for XOR.
func (b *Builder) Connect(op string, list ...Expr) Expr {
	conditions := mapped(list, b.Condition)
	if len(list) <= maxTerms {
		if b.Strict && op != "<>" {
			conditions = leftToRight(op, conditions)
		}
		return joining(strings.Join(conditions, " "+op+" "), list...)
	}
	// With FALSE as 0, NULL as 1 and TRUE as 2, OR is the greatest term and AND the least.
	for i, condition := range conditions {
		conditions[i] = "coalesce(" + cast(condition, "TINYINT") + " * 2, 1)"
	}
	function := map[string]string{"OR": "greatest", "AND": "least"}[op]
	return joining("[false, NULL, true]["+function+"("+strings.Join(conditions, ", ")+") + 1]", list...)
}

// maxTerms is the longest chain that DuckDB sees as one. It plans a chain in
// quadratic time, and cannot be interrupted meanwhile.
const maxTerms = 64

// IsNull applies IS NULL.
func (b *Builder) IsNull(e Expr) Expr {
	if e.unsureNull {
		return b.Refuse("IS NULL on NULLIF of a constant, which MySQL answers by its plan; compare the two instead")
	}
	return Truth(e.SQL+" IS NULL", false)
}

// Is applies IS TRUE or IS FALSE.
func (b *Builder) Is(e Expr, truth bool) Expr {
	if truth {
		return Truth(b.Condition(e)+" IS TRUE", false)
	}
	return Truth(b.Condition(e)+" IS FALSE", false)
}

// Compare applies =, <>, <, <=, >, >= or <=>.
func (b *Builder) Compare(op string, x, y Expr) Expr {
	e := b.compare(op, x, y)
	e.refitted = !b.mariaDB() && (isFinerConstant(x, y) || isFinerConstant(y, x))
	return e
}

func (b *Builder) compare(op string, x, y Expr) Expr {
	if op == "=" || op == "<>" || op == "<=>" {
		x, y = b.soughtIn(x, y), b.soughtIn(y, x)
	} else if b.mariaDB() && isJSON(y) && x.isString() {
		return b.Refuse("a string before %s and JSON after it, where MariaDB takes NULL for less; write the JSON first", op)
	}
	x, y = b.jsonOperands(x, y)
	x, y = asLiteral(x), asLiteral(y)
	if op == "=" {
		if e, ok := b.amongStrings(x, []Expr{y}); ok {
			return e
		}
	}
	if b.mariaDB() && x.isExact() && y.isExact() {
		// MariaDB compares two decimals as it shows them.
		x, y = b.Settle(x), b.Settle(y)
	}
	if x.scaleless && y.isNumber() || y.scaleless && x.isNumber() {
		x, y = b.number(x), b.number(y)
	}
	var keys []Expr
	if comparesWithinScale(x, y) {
		keys = b.withinScale(x, y, op == "<=>")
	} else {
		keys = b.comparable(x, y)
	}
	if op == "<=>" {
		return Truth(keys[0].SQL+" IS NOT DISTINCT FROM "+keys[1].SQL, false)
	}
	return Truth(keys[0].SQL+" "+op+" "+keys[1].SQL, anyNullable(x, y))
}

// comparesWithinScale tells whether the server compares two numbers as floats of a fixed scale.
func comparesWithinScale(x, y Expr) bool {
	return (x.isFloat() || y.isFloat()) && x.isNumber() && y.isNumber() && max(x.floatScale(), y.floatScale()) < notFixed
}

// withinScale returns what to compare for floats that count as equal if they agree in their scale.
func (b *Builder) withinScale(x, y Expr, nullSafe bool) []Expr {
	margin := 5 / math.Pow10(max(x.Scale, y.Scale)+1)
	order := b.callWithNulls(integerResult(1), func(args schema.Row, _ []byte) (schema.Value, error) {
		p, q := args[0].Float(), args[1].Float()
		switch {
		case args[0].Null && args[1].Null && nullSafe:
			return intValue(0)
		case args[0].Null || args[1].Null:
			return null, nil
		case math.Abs(p-q) < margin:
			return intValue(0)
		}
		return intValue(cmp.Compare(p, q))
	}, b.double(x), b.double(y))
	return []Expr{order, Int(0)}
}

// In applies IN to a list.
func (b *Builder) In(e Expr, list []Expr) Expr {
	if len(list) == 1 {
		return b.Compare("=", e, list[0])
	}
	if isJSON(e) && !b.mariaDB() && b.Version >= 80400 {
		return b.Connect("OR", mapped(list, func(item Expr) Expr { return b.Compare("=", e, item) })...)
	}
	e = b.soughtIn(e, list...)
	if found, ok := b.amongStrings(e, list); ok {
		return found
	}
	otherSign := func(item Expr) bool {
		return !item.Const && item.Kind == schema.Integer && e.Kind == schema.Integer && item.Unsigned != e.Unsigned &&
			(item.Unsigned && item.wholeDigits() > 18 || e.Unsigned && e.wholeDigits() > 18)
	}
	if !b.mariaDB() && slices.ContainsFunc(list, otherSign) {
		return b.Refuse("IN between a signed integer and a BIGINT UNSIGNED column, where MySQL takes -1 for the largest; use OR")
	}
	keys := b.comparable(b.listed(e, list...)...)
	return Truth(keys[0].SQL+" IN ("+joinSQL(keys[1:])+")", e.Nullable || anyNullable(list...))
}

// Between applies BETWEEN.
func (b *Builder) Between(e, low, high Expr) Expr {
	keys := b.comparable(b.listed(e, low, high)...)
	if b.Strict && mayWarn(keys[0].SQL) {
		// DuckDB would not compute a value whose range is empty.
		return b.Connect("AND", Truth(keys[0].SQL+" >= "+keys[1].SQL, anyNullable(e, low)), Truth(keys[0].SQL+" <= "+keys[2].SQL, anyNullable(e, high)))
	}
	return Truth(keys[0].SQL+" BETWEEN "+keys[1].SQL+" AND "+keys[2].SQL, anyNullable(e, low, high))
}

// maxFoldedMembers bounds the work of comparing an ENUM's members while planning.
const maxFoldedMembers = 256

// equalMembers returns the positions at which an ENUM equals one of the constant strings.
func (b *Builder) equalMembers(e Expr, list []Expr) (members []Expr, ok bool) {
	if e.Kind != schema.Enum || len(e.Members) > maxFoldedMembers || !areTextConstants(list) {
		return nil, false
	}
	all := slices.Clone(list)
	for position := range len(e.Members) + 1 {
		all = append(all, constant(e, schema.Value{Int: int64(position)}))
	}
	keys := b.comparable(all...)
	for position, key := range keys[len(list):] {
		if slices.ContainsFunc(keys[:len(list)], func(item Expr) bool { return item.Value.Equal(key.Value) }) {
			members = append(members, Int(int64(position)))
		}
	}
	return members, true
}

func areTextConstants(list []Expr) bool {
	return !slices.ContainsFunc(list, func(e Expr) bool { return !e.Const || e.Value.Null || e.Kind != schema.Text })
}

// amongStrings is a quicker IN for a list of constant strings, where there is one.
func (b *Builder) amongStrings(e Expr, list []Expr) (Expr, bool) {
	if members, ok := b.equalMembers(e, list); ok {
		return Truth(e.SQL+" IN ("+joinSQL(append(members, Int(-1)))+")", e.Nullable), true
	}
	if e.Kind != schema.Text || e.Const || !areTextConstants(list) {
		return e, false
	}
	texts := b.commonText(slices.Concat([]Expr{e}, list))
	collation := b.collation(texts[0])
	if collation == nil || !texts[0].IsUTF8() || !texts[0].HasSpellings() {
		return e, false
	}
	among := collation.Among(mapped(texts[1:], func(item Expr) []byte { return item.Value.Bytes }))
	return b.test(among, texts[0]).nullableAs(e), true
}
