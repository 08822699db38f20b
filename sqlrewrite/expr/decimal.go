package expr

import (
	"bytes"
	"encoding/binary"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// DecimalLiteral returns a DECIMAL constant from its plain text.
func (b *Builder) DecimalLiteral(text string) Expr {
	d, err := decimal.NewFromString(text)
	if err != nil || d.Exponent() < -maxScale || d.Exponent() > 0 || d.NumDigits() > maxDigits {
		return b.Refuse("the number %.80s", text)
	}
	return decimalConstant(d)
}

func decimalConstant(d decimal.Decimal) Expr {
	t := decimalType(wholeDigits(d)+scaleOf(d), scaleOf(d))
	if t.InBytes() {
		return Constant(t, schema.Value{Bytes: spell(d)})
	}
	return Constant(t, schema.Value{Int: d.Shift(int32(t.Scale)).IntPart()})
}

func scaleOf(d decimal.Decimal) int { return max(0, -int(d.Exponent())) }

func wholeDigits(d decimal.Decimal) int { return max(1, d.NumDigits()+int(d.Exponent())) }

// spell prints d with every digit that it carries.
func spell(d decimal.Decimal) []byte {
	if d.Exponent() <= 0 && d.NumDigits() <= schema.MaxCompactDigits && scaleOf(d) <= schema.MaxCompactDigits {
		return scalar.AppendScaled(nil, d.CoefficientInt64(), scaleOf(d))
	}
	return []byte(d.StringFixed(int32(scaleOf(d))))
}

// The servers compute with nine groups of nine digits, and drop what does not fit.
const mostHeldDigits = 81

func heldDigits(d decimal.Decimal) int { return roundUpTo9(wholeDigits(d)) + roundUpTo9(scaleOf(d)) }

func errTooManyDigits() error {
	return Unsupported("a DECIMAL result with more digits than the source computes with")
}

func decimalValue(d decimal.Decimal) (schema.Value, error) {
	if heldDigits(d) > mostHeldDigits || wholeDigits(d) > maxDigits {
		return null, errTooManyDigits()
	}
	return bytesValue(spell(d))
}

func roundUpTo9(digits int) int { return (digits + 8) / 9 * 9 }

// decimalOf reads a value of an Integer or Decimal.
func (e *Expr) decimalOf(v schema.Value) decimal.Decimal {
	switch {
	case e.spelled || e.InBytes():
		return decimal.RequireFromString(string(v.Bytes))
	case e.Kind == schema.Decimal:
		return decimal.New(v.Int, -int32(e.Scale))
	case e.Unsigned:
		return decimal.NewFromUint64(uint64(v.Int))
	}
	return decimal.NewFromInt(v.Int)
}

// wholeDigits bounds the digits before the point of an Integer or Decimal.
func (e *Expr) wholeDigits() int {
	switch {
	case e.Kind == schema.Decimal:
		return e.Precision - e.Scale
	case e.digits > 0:
		return e.digits
	}
	return [...]int{20, 3, 5, 8, 10, 20, 20, 20, 20}[min(e.Size, 8)]
}

// carried is the most digits after the point that a value of e has.
func (e *Expr) carried() int { return max(e.Scale, e.hidden) }

// HidesDigits tells whether a value has more digits than a SELECT shows.
func (e Expr) HidesDigits() bool { return e.hidden > e.Scale }

// spelledDecimal is the type of a Go function that returns a Decimal.
func (b *Builder) spelledDecimal(whole, scale, carried int) Expr {
	if scale > maxScale {
		b.Refuse("a DECIMAL result with over %d digits after the point", maxScale)
	}
	e := Expr{Type: decimalType(whole+scale, scale), spelled: true}
	if carried > scale {
		e.hidden = carried
	}
	return e
}

// mapDecimal applies f to an exact number. Its results must have no more than scale digits after the point.
func (b *Builder) mapDecimal(e Expr, whole, scale int, f func(decimal.Decimal) (decimal.Decimal, error)) Expr {
	return native(b.call(b.spelledDecimal(whole, scale, 0).claiming(e.claim), func(args schema.Row, _ []byte) (schema.Value, error) {
		d, err := f(e.decimalOf(args[0]))
		if err != nil {
			return null, err
		}
		return decimalValue(d.Round(int32(scale)))
	}, e))
}

// native moves a spelled Decimal without hidden digits into DuckDB's own type, if that can hold it.
func native(e Expr) Expr {
	switch {
	case !e.spelled || e.hidden > 0 || e.Precision > maxNativeDigits || e.Scale >= maxNativeDigits:
		return e
	case e.Const && !e.InBytes():
		v := e.Value
		if !v.Null {
			v = schema.Value{Int: e.decimalOf(v).Shift(int32(e.Scale)).IntPart()}
		}
		e.spelled = false
		return constant(e, v)
	case e.Const:
		return e
	}
	e.spelled = false
	e.SQL = cast(e.SQL, e.duckType())
	return e
}

// Settle rounds away a Decimal's hidden digits, as the server does when it sends, sorts or stores one.
func (b *Builder) Settle(e Expr) Expr {
	if e.hidden == 0 {
		return e
	}
	return b.round(e, e.Scale, halfAway)
}

// settleExactly is Settle where the server may or may not round: it refuses if that matters.
func (b *Builder) settleExactly(e Expr, construct string) Expr {
	if e.hidden == 0 {
		return e
	}
	return b.mapDecimal(e, e.wholeDigits()+1, e.Scale, func(d decimal.Decimal) (decimal.Decimal, error) {
		if !d.Round(int32(e.Scale)).Equal(d) {
			return d, Unsupported("%s", construct)
		}
		return d, nil
	})
}

// decimalKey returns bytes that order exact numbers of any scale.
func (b *Builder) decimalKey(e Expr) Expr {
	return b.call(binaryResult(0), func(args schema.Row, key []byte) (schema.Value, error) {
		return bytesValue(appendDecimalKey(key, e.decimalOf(args[0])))
	}, e)
}

func appendDecimalKey(key []byte, d decimal.Decimal) []byte {
	if d.IsZero() {
		return append(key, 0x80)
	}
	start := len(key)
	key = binary.BigEndian.AppendUint16(key, uint16(0xC000+d.NumDigits()+int(d.Exponent())))
	key = append(bytes.TrimRight(d.Abs().Coefficient().Append(append(key, '.'), 10), "0"), 0)
	for i := start; i < len(key) && d.IsNegative(); i++ {
		key[i] = ^key[i]
	}
	return key
}

// quotient divides as the servers do: toward zero, after a whole number of nine-digit groups.
func quotient(x, y decimal.Decimal, increment int) decimal.Decimal {
	q, _ := x.QuoRem(y, int32(quotientScale(scaleOf(x), scaleOf(y), increment)))
	return q
}

func quotientScale(dividend, divisor, increment int) int {
	return max(roundUpTo9(dividend)+roundUpTo9(divisor), roundUpTo9(dividend+divisor+increment))
}
