package expr

import (
	"math"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// rounding is one way to drop digits, for exact numbers and for floats.
type rounding uint8

const (
	halfAway rounding = iota // half to even for floats
	towardZero
	down
	up
)

func (r rounding) exact(d decimal.Decimal, places int32) decimal.Decimal {
	return [...]func(int32) decimal.Decimal{d.Round, d.RoundDown, d.RoundFloor, d.RoundCeil}[r](places)
}

func (r rounding) float(x float64) float64 {
	return [...]func(float64) float64{math.RoundToEven, math.Trunc, math.Floor, math.Ceil}[r](x)
}

// round rounds an exact number to a Decimal of so many places, which may be negative.
func (b *Builder) round(e Expr, places int, how rounding) Expr {
	scale := max(places, 0)
	result := b.spelledDecimal(e.wholeDigits()+1, scale, 0)
	if result.claim = e.claim; e.rough != nil && places < 9 {
		e = *e.rough
	}
	return native(b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		if s, ok := e.smallOf(args[0]); ok {
			if s, ok = s.round(places, how); ok {
				return bytesValue(s.append(scratch))
			}
		}
		return decimalValue(how.exact(e.decimalOf(args[0]), int32(places)).Round(int32(scale)))
	}, e))
}

// roundTo is ROUND or TRUNCATE.
func roundTo(how rounding) builder {
	return func(b *Builder, args []Expr) Expr {
		places := int64(0)
		if len(args) > 1 {
			var ok bool
			if places, ok = args[1].ConstInt(); args[1].isNull() {
				return constant(doubleResult(0), null)
			} else if !ok || places < -18 || places > 22 {
				return b.Refuse("rounding to a number of places that is not a constant from -18 to 22")
			}
		}
		if args[0].isTemporal() || args[0].Kind == schema.Enum || args[0].Kind == schema.Set {
			return b.Refuse("rounding %s", describe(args[0]))
		}
		switch e := b.number(args[0]); {
		case e.isFloat():
			return b.roundFloat(e, int(places), how)
		case e.Kind == schema.Integer && places >= 0:
			return e.retyped(integerType(e.Unsigned))
		case e.Kind == schema.Integer && b.mariaDB() && how == halfAway && b.hasParams && e.Column == nil:
			return b.Refuse("rounding a computed integer to tens in a statement with parameters, which decide its type")
		case e.Kind == schema.Integer && b.mariaDB() && how == halfAway && e.Column != nil && e.Size == 8:
			return b.round(e, int(places), how)
		case e.Kind == schema.Integer:
			return b.toInteger(b.round(e, int(places), how), e.Unsigned)
		case len(args) > 1 && args[1].param:
			return b.Refuse("rounding to a number of places that is a parameter")
		case b.mariaDB():
			return b.round(e, int(places), how)
		default:
			// MySQL adds no digits to those that the argument shows.
			return b.round(e, min(int(places), e.Scale), how)
		}
	}
}

func (b *Builder) roundFloat(e Expr, places int, how rounding) Expr {
	scale := notFixed
	if b.mariaDB() {
		scale = max(places, 0)
	}
	unit := math.Pow10(max(places, -places))
	return b.mapDouble(e, scale, func(x float64) float64 {
		switch {
		case places < 0:
			return how.float(x/unit) * unit
		case math.IsInf(x*unit, 0):
			return x
		}
		return how.float(x*unit) / unit
	})
}

// whole is FLOOR or CEILING.
func whole(how rounding) builder {
	return func(b *Builder, args []Expr) Expr {
		if args[0].isTemporal() || args[0].Kind == schema.Enum || args[0].Kind == schema.Set {
			return b.Refuse("rounding %s", describe(args[0]))
		}
		switch e := b.number(args[0]); {
		case e.isFloat() && b.mariaDB():
			return b.mapDouble(e, 0, how.float)
		case e.isFloat():
			return b.mapDouble(e, notFixed, how.float)
		case e.Kind == schema.Integer:
			return e.retyped(integerType(e.Unsigned))
		case e.wholeDigits() < schema.MaxCompactDigits:
			if bin, ok := b.binned(e, how); ok {
				return bin
			}
			return b.toInteger(b.round(e, 0, how), false)
		default:
			return b.round(e, 0, how)
		}
	}
}

func (b *Builder) sign(args []Expr) Expr {
	return b.call(integerResult(1), func(args schema.Row, _ []byte) (schema.Value, error) {
		if x := args[0].Float(); x != 0 {
			return intValue(int(math.Copysign(1, x)))
		}
		return intValue(0)
	}, b.double(args[0]))
}

func (b *Builder) sqrt(args []Expr) Expr {
	return b.call(doubleResult(notFixed), func(args schema.Row, _ []byte) (schema.Value, error) {
		if args[0].Float() < 0 {
			return null, nil
		}
		return floatValue(math.Sqrt(args[0].Float()))
	}, b.double(args[0]))
}

// binned is FLOOR or CEILING of a short number divided by a small constant, as in a histogram.
// The digits that the servers drop cannot carry such a quotient over a whole number.
func (b *Builder) binned(e Expr, how rounding) (bin Expr, ok bool) {
	if e.operands == nil || b.DivPrecisionIncrement == 0 {
		return e, false
	}
	x, y := e.operands[0], e.operands[1]
	if x.Const || x.InBytes() || x.spelled || x.Scale > 4 || x.wholeDigits()+x.Scale+y.Scale > 14 || !y.Const || y.Value.Null || y.Scale > 4 {
		return e, false
	}
	divisor, ok := y.smallOf(y.Value)
	if !ok || divisor.n <= 0 || divisor.n > 1e8/scalar.Pow10(x.Scale) {
		return e, false
	}
	factor, width := scalar.Pow10(y.Scale), divisor.n*scalar.Pow10(x.Scale)
	binOf := func(n int64) (int64, bool) {
		n *= factor
		switch whole, rest := n/width, n%width; {
		case rest < 0 && how == down:
			return whole - 1, true
		case rest > 0 && how == up:
			return whole + 1, true
		default:
			return whole, true
		}
	}
	return b.callFunc(integerResult(e.wholeDigits()+1), schema.Func{
		NewIntFunc: func() schema.IntFunc { return binOf },
		Compute: func(args schema.Row, _ []byte) (schema.Value, error) {
			bin, _ := binOf(args[0].Int)
			return intValue(bin)
		},
	}, x), true
}
