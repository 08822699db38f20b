package expr

import (
	"math"
	"slices"
	"strings"

	"shim/reconstruct/schema"
)

// The servers size a column of a temporary table, and a sort key, by the digits that they expect of a number.
// Of some they expect too few, and clip the rest. This file follows what they expect, to refuse those values.

// claim is what the server expects of an exact number.
type claim struct {
	// digits come before the point. The server may expect more, but never fewer.
	digits int
	// signless tells that it leaves no room for a sign beside them, and positive that it does so only in this number's own text.
	signless, positive bool
	// short tells that a value can need more than the server expects.
	short bool
	// late tells that the server computes the number after the table in which it forms groups, and sends it from there.
	late bool
}

// claimOf returns the claim on any operand.
func (b *Builder) claimOf(e Expr) claim {
	switch {
	case !e.isExact():
	case e.claim.digits > 0:
		return e.claim
	case e.Const && !e.Value.Null:
		signless := e.Unsigned || b.mariaDB() && e.Kind == schema.Integer && e.Value.Int >= 0
		return claim{digits: wholeDigits(e.decimalOf(e.Value)), signless: signless}
	case e.Type.SQL != "" && e.Kind == schema.Integer && !e.Unsigned && (e.Size == 3 || e.Size == 8):
		return claim{digits: e.wholeDigits() - 1}
	case e.Type.SQL != "":
		return claim{digits: max(e.wholeDigits(), 1), signless: e.Unsigned}
	}
	return claim{digits: 1, signless: e.Unsigned}
}

// claiming returns e with that claim, if it is an exact number.
func (e Expr) claiming(c claim) Expr {
	if e.claim = (claim{}); e.isExact() {
		c.signless = c.signless || e.Unsigned
		e.claim = c
	}
	return e
}

// anyInteger is the claim on a number for which the servers set a whole BIGINT aside.
func anyInteger() claim { return claim{digits: 20} }

func (c claim) width() int {
	if c.signless {
		return c.digits
	}
	return c.digits + 1
}

// fittedTo returns the claim on a result that gets so many characters, and must hold the values of c.
func (c claim) fittedTo(width int, result Expr) claim {
	if result.Unsigned {
		return claim{digits: width, short: c.short || width < c.digits}
	}
	return claim{digits: max(width-1, 1), signless: width == 1, short: c.short || width <= c.digits}
}

// passing returns a result that takes the width of its argument, as that of ABS or MIN does.
func (b *Builder) passing(result, arg Expr) Expr {
	c := b.claimOf(arg)
	if result.Kind == schema.Integer && arg.Kind == schema.Integer {
		positive := c.positive
		c = c.fittedTo(c.width(), result)
		c.positive = positive
	}
	return result.claiming(c)
}

// withOperatorClaim returns the result of x op y with its claim.
func (b *Builder) withOperatorClaim(result Expr, op string, x, y Expr) Expr {
	p, q := b.claimOf(x), b.claimOf(y)
	c := claim{digits: max(p.digits, q.digits), short: p.short || q.short}
	switch {
	case op == "+", op == "-":
		c.digits++
	case op == "*":
		c.digits = p.digits + q.digits
	case op == "%" && result.Kind == schema.Integer:
		c = p.fittedTo(max(p.width(), q.width()), result)
	case op == "%" && x.Scale > y.Scale:
		c = claim{digits: p.digits, short: p.short}
	case op == "%" && x.Scale < y.Scale:
		c = claim{digits: q.digits, short: q.short}
	case op == "DIV" && b.mariaDB():
		c = p.fittedTo(p.digits, result)
		c.short = c.short || y.Kind != schema.Integer
	case op == "DIV", op == "/":
		c = claim{digits: p.digits + y.Scale, short: p.short || y.HidesDigits()}
	}
	return result.claiming(c)
}

// claimOfChoice returns the claim on a choice among a list, which has the type of result.
func (b *Builder) claimOfChoice(result Expr, list []Expr) (c claim) {
	for _, e := range list {
		own := b.claimOf(e)
		if result.Kind == schema.Integer && e.Unsigned && !result.Unsigned {
			own = own.fittedTo(own.width(), result)
		}
		c.digits, c.short = max(c.digits, own.digits), c.short || own.short
	}
	// MariaDB makes an INT of a choice among INTs, however wide they are.
	if at := slices.IndexFunc(list, func(e Expr) bool { return e.outgrowsInt() }); at >= 0 && result.Kind == schema.Integer && b.mariaDB() && c.digits <= intDigits {
		c.digits = list[at].claim.digits
	}
	return c
}

// claimOfCast returns the claim on CAST AS SIGNED or AS UNSIGNED.
func (b *Builder) claimOfCast(e Expr, unsigned bool) claim {
	if unsigned || !b.mariaDB() || !e.isExact() {
		return anyInteger()
	}
	c := b.claimOf(e)
	c.digits += e.Scale
	return c
}

// withCallClaim returns the result of a function with its claim. A function of numbers passes on that of its argument.
func (b *Builder) withCallClaim(result Expr, kind claimKind, name string, args []Expr) Expr {
	if !result.isExact() || kind == choosesClaim {
		return result
	}
	if c := b.fixedClaim(name, args); c.digits > 0 || kind == fixesClaim {
		return result.claiming(c)
	}
	result = b.passing(result, args[0])
	if result.Scale < args[0].Scale && name != "truncate" {
		result.claim.digits++
	}
	return result
}

// claimKind tells where a family's functions get their claims from.
type claimKind uint8

const (
	fixesClaim claimKind = iota
	passesClaim
	choosesClaim
)

// fixedClaim returns the claim on a function that has the same whatever its arguments hold. It has no digits for another.
func (b *Builder) fixedClaim(name string, args []Expr) (c claim) {
	switch {
	case name == "extract":
		for _, field := range unitFields(strings.ToLower(string(args[0].Value.Bytes))) {
			c.digits += b.fixedClaim(field, args[1:]).digits
		}
		return c
	case name == "ascii":
		return claim{digits: 2, short: true}
	case name == "hour" && args[0].HasDate():
		return claim{digits: 2}
	case b.mariaDB():
		c = map[string]claim{
			"bit_count": {digits: 1}, "hour": {digits: 2, positive: true}, "ord": {digits: 6}, "period_add": {digits: 5},
			"period_diff": {digits: 5}, "to_days": {digits: 6, positive: true}, "to_seconds": {digits: 11}, "yearweek": {digits: 5},
		}[name]
	}
	if c.short = c.digits > 0; c.short {
		return c
	}
	return claim{digits: map[string]int{
		"sign": 1, "bit_count": 2, "field": 2, "find_in_set": 2, "day": 2, "dayofmonth": 2, "month": 2, "week": 2, "weekofyear": 2,
		"minute": 2, "second": 2, "quarter": 1, "hour": 3, "dayofyear": 3, "year": 4, "microsecond": 6, "yearweek": 6, "period_add": 6,
		"period_diff": 6, "to_days": 7, "datediff": 7, "length": 9, "octet_length": 9, "char_length": 9, "character_length": 9,
		"bit_length": 9, "json_length": 9, "time_to_sec": 7, "crc32": 10, "ord": 10, "locate": 9, "instr": 9, "position": 9,
		"regexp_instr": 9, "unix_timestamp": 11, "to_seconds": 12, "timestampdiff": 19,
	}[name]}
}

// intDigits are those of the largest INT. A temporary table has a BIGINT for an integer of as many characters.
const intDigits = 10

func (e *Expr) outgrowsInt() bool {
	return e.Kind == schema.Integer && e.claim.short && e.claim.width() < intDigits && e.wholeDigits() >= intDigits
}

const clipped = "a number with more digits than the source expects of it, which its temporary tables and sorts clip; CAST it AS DECIMAL"

// unclipped returns a value on its way into a temporary table or a sort, and refuses one that would not come back whole.
func (b *Builder) unclipped(e Expr) Expr {
	for _, stored := range e.cuts {
		*stored = true
	}
	most := maxDigits - e.Scale
	switch {
	case e.outgrowsInt():
		return b.checked(e, func(v schema.Value) bool { return v.Int >= math.MinInt32 && v.Int <= math.MaxInt32 }, clipped)
	case e.Kind == schema.Decimal && (e.claim.short && e.claim.digits < e.wholeDigits() || e.Precision == maxDigits && e.Column == nil):
		if e.claim.short {
			most = min(most, e.claim.digits)
		}
		return b.checked(e, func(v schema.Value) bool { return wholeDigits(e.decimalOf(v)) <= most }, clipped)
	}
	return e
}

// sortable is unclipped for a sort, whose key has a digit in place of the sign.
func (b *Builder) sortable(e Expr) Expr {
	if e.Kind == schema.Integer {
		return e
	}
	e.claim.digits++
	return b.unclipped(e)
}

// withinClaim returns the text of a number, which must be no longer than the server expects if it is stored.
func (b *Builder) withinClaim(text, number Expr) Expr {
	most := number.claim.width() + number.Scale + min(number.Scale, 1)
	switch {
	case number.isFloat() && b.mariaDB():
		most = longestDouble
	case !number.isExact() || !number.claim.short:
		return text
	case number.claim.positive:
		most--
	}
	return b.uncut(text, func(text []byte) bool { return len(text) <= most }, clipped)
}
