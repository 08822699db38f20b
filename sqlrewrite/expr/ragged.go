package expr

import (
	"bytes"
	"slices"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
)

// The servers can hold a DECIMAL with other digits than its type has: the branch of a choice, a zero, a remainder, a
// count of seconds. That shows only in a division, which they carry on as far as the operands' digits ask.

// holding tells how the digits that the server holds of a Decimal can differ from its scale.
type holding struct {
	// ragged tells that they may be fewer, long that they may also be more, and bareZero that a zero may have none.
	ragged, long, bareZero bool
}

// asHeld returns an exact number as text with the digits that the server holds, as far as those are known.
func (b *Builder) asHeld(e Expr) Expr {
	switch {
	case e.held != nil:
		return e.held()
	case e.Kind == 0:
		return Expr{SQL: "NULL", Const: true, Value: null}
	}
	return b.call(b.heldType(e), func(args schema.Row, _ []byte) (schema.Value, error) { return decimalValue(e.decimalOf(args[0])) }, e)
}

func (b *Builder) heldType(e Expr) Expr {
	if e.long {
		return b.spelledDecimal(e.wholeDigits(), e.Scale, max(e.hidden, maxFraction))
	}
	return b.spelledDecimal(e.wholeDigits(), e.Scale, e.hidden)
}

func isUnknownRagged(e Expr) bool { return e.ragged && e.held == nil || !e.isExact() && e.Kind != 0 }

// withHeldChoice returns a choice that knows its digits. choose gives the SQL that picks among other values in the same way.
func (b *Builder) withHeldChoice(e Expr, branches []Expr, choose func([]Expr) string) Expr {
	if result := e; e.Kind == schema.Decimal && !slices.ContainsFunc(branches, isUnknownRagged) {
		e.held = func() Expr { return b.heldType(result).At(choose(mapped(branches, b.asHeld))) }
	}
	return e
}

// withHeldOperation returns x op y so that it knows its digits.
func (b *Builder) withHeldOperation(e Expr, op string, x, y Expr, exact func(p, q decimal.Decimal) decimal.Decimal) Expr {
	decides := func(x, y Expr) bool {
		return (x.ragged || x.held != nil) && (op == "*" || x.Scale >= y.Scale || x.long)
	}
	e.long, e.bareZero = x.long || y.long, true
	// Only a zero gets shorter by itself, and as a dividend it needs no digits.
	mayShorten := func(x, y Expr) bool { return x.bareZero && op != "*" && x.Scale > y.Scale }
	if (decides(x, y) || decides(y, x)) && (isUnknownRagged(x) || isUnknownRagged(y)) || mayShorten(x, y) && x.held == nil || mayShorten(y, x) && y.held == nil {
		e.ragged = true
		return e
	}
	result := e
	held := func() Expr {
		return b.decimalOperation(b.asHeld(x), b.asHeld(y), b.heldType(result), func(p, q decimal.Decimal) (schema.Value, error) {
			d := exact(p, q)
			cancels := op != "*" && (op == "+") == (p.IsNegative() != q.IsNegative())
			if d.IsZero() && (cancels || op == "*" && (!b.mariaDB() || p.IsNegative() != q.IsNegative())) {
				d = decimal.New(0, 0)
			}
			return decimalValue(d)
		})
	}
	e.held, e.ragged = held, decides(x, y) && x.ragged || decides(y, x) && y.ragged || mayShorten(x, y) || mayShorten(y, x)
	return e
}

// withWholeSeconds returns a number made from a time, which has six digits after the point, or none at a whole second.
func (b *Builder) withWholeSeconds(e Expr) Expr {
	number := e
	e.ragged, e.long = true, true
	e.held = func() Expr {
		return b.call(b.spelledDecimal(number.wholeDigits(), number.Scale, maxFraction), func(args schema.Row, _ []byte) (schema.Value, error) {
			d := number.decimalOf(args[0])
			if d.IsInteger() {
				return decimalValue(d.Truncate(0))
			}
			return decimalValue(d.Round(maxFraction))
		}, number)
	}
	return e
}

// withHeldSum returns the sum of term over rows so that it knows its digits, which in memory are the most of any term.
func (b *Builder) withHeldSum(total, term Expr, rows Rows) Expr {
	if rows.Tabled() {
		return total
	}
	sum := total
	if total = total.holdingAs(term); term.ragged && term.held != nil && term.hidden == 0 {
		total.held = func() Expr {
			held := term.held()
			places := b.call(integerResult(2), func(args schema.Row, _ []byte) (schema.Value, error) {
				return intValue(scaleOf(held.decimalOf(args[0])))
			}, held)
			return b.call(b.heldType(total), func(args schema.Row, _ []byte) (schema.Value, error) {
				return decimalValue(sum.decimalOf(args[0]).Round(int32(args[1].Int)))
			}, sum, places.At(rows.Reduce("max", places.SQL)))
		}
	}
	return total
}

// heldText returns a Decimal with the digits that MySQL holds, as its JSON shows them.
func (b *Builder) heldText(e Expr) Expr {
	if e.held != nil {
		return b.call(b.connectionText(int64(displayWidth(e)), numeric), func(args schema.Row, _ []byte) (schema.Value, error) { return args[0], nil }, e.held())
	}
	return b.checked(b.text(e), func(v schema.Value) bool {
		return (!e.ragged || !bytes.HasSuffix(v.Bytes, []byte{'0'})) && (!e.bareZero || bytes.ContainsAny(v.Bytes, "123456789"))
	}, "a computed DECIMAL that ends in zeros as a JSON value, where MySQL may drop them; CAST it AS DECIMAL")
}

// Finished returns an item whose digits are no longer to be asked for. Those of a sum would need one more aggregate.
func (e Expr) Finished() Expr {
	e.held = nil
	return e
}

// holdingAs returns e as a number that keeps the digits that the server holds of its operands.
func (e Expr) holdingAs(operands ...Expr) Expr {
	for _, x := range operands {
		e.holding = holding{e.ragged || x.ragged, e.long || x.long, e.bareZero || x.bareZero}
	}
	return e
}

// forDivision returns an operand of a division with the digits that the server holds.
func (b *Builder) forDivision(e Expr) Expr {
	if e.held != nil && e.ragged {
		return e.held()
	}
	return e
}

// raggedQuotient returns the quotient e of x and y, unless the servers may stop dividing before its last digit.
func (b *Builder) raggedQuotient(e, x, y Expr) Expr {
	shortest := func(operand Expr, v schema.Value) decimal.Decimal {
		if operand.ragged {
			return decimal.RequireFromString(operand.decimalOf(v).String())
		}
		return operand.decimalOf(v)
	}
	checked := b.call(e, func(args schema.Row, _ []byte) (schema.Value, error) {
		cut := quotient(shortest(x, args[1]), shortest(y, args[2]), b.DivPrecisionIncrement)
		shown := e.decimalOf(args[0]).Round(int32(e.Scale))
		goesOn := (x.long || y.long) && !x.decimalOf(args[1]).DivRound(y.decimalOf(args[2]), int32(e.Scale)).Equal(shown)
		if goesOn || !cut.Round(int32(e.Scale)).Equal(shown) {
			return null, Unsupported("dividing to nine places or more a number of which the source may hold fewer digits, such as the GREATEST of several scales; CAST that AS DECIMAL")
		}
		return args[0], nil
	}, e, x, y)
	checked.rough = &e
	return checked
}
