package expr

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/reconstruct/schema/scalar"
)

// CastInteger is CAST AS SIGNED or AS UNSIGNED.
func (b *Builder) CastInteger(e Expr, unsigned bool) Expr {
	return b.castInteger(e, unsigned).claiming(b.claimOfCast(e, unsigned))
}

func (b *Builder) castInteger(e Expr, unsigned bool) Expr {
	result := Expr{Type: integerType(unsigned)}
	if e.Kind == schema.Integer {
		e = asLiteral(e)
	}
	switch {
	case e.isNull():
		return constant(result, null)
	case e.Kind == schema.Text || e.Kind == schema.Binary:
		return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
			text, err := leadingNumber(args[0].Bytes)
			if err != nil {
				return null, err
			}
			if end := bytes.IndexAny(text, ".eE"); end >= 0 {
				text = text[:end]
			}
			d, _ := decimal.NewFromString(string(text))
			return integerValue(d, unsigned)
		}, b.numberText(e))
	case e.isFloat():
		return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
			x := math.RoundToEven(args[0].Float())
			if math.Abs(x) >= 1<<63 || x < 0 && unsigned {
				return null, errIntegerRange()
			}
			return intValue(int64(x))
		}, e)
	case e.Kind == schema.JSON:
		whole := func(v schema.Value) bool { return !bytes.ContainsAny(v.Bytes, ".eE") }
		return b.castInteger(b.checked(b.jsonNumber(e), whole, "a JSON number with a fraction as an integer"), unsigned)
	case e.isTemporal() && e.Scale > 0:
		return b.Refuse("a time with a fraction of a second as an integer")
	}
	if e = b.exact(e); e.Kind != schema.Integer {
		return b.toInteger(b.round(e, 0, halfAway), unsigned)
	}
	// An integer keeps its 64 bits.
	if e.Unsigned == unsigned && !e.Const {
		result.Nullable = e.Nullable
		return result.At(e.retyped(result.Type).SQL)
	}
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) { return args[0], nil }, e)
}

// CastDecimal is CAST AS DECIMAL, which gives its largest value for one that is too large.
func (b *Builder) CastDecimal(e Expr, precision, scale int) Expr {
	if precision < max(scale, 1) || precision > maxDigits {
		return b.Refuse("DECIMAL(%d,%d)", precision, scale)
	}
	strict := b.Strict
	most := decimal.New(1, int32(precision-scale)).Sub(decimal.New(1, -int32(scale)))
	e = b.mapDecimal(b.exact(asLiteral(e)), precision-scale, scale, func(d decimal.Decimal) (decimal.Decimal, error) {
		if strict && d.Abs().GreaterThan(most) {
			return d, Unsupported(strictWarning)
		}
		return decimal.Max(decimal.Min(d, most), most.Neg()), nil
	})
	e.declared = 1
	return e.claiming(claim{digits: max(precision-scale, 1)})
}

// CastDouble is CAST AS DOUBLE.
func (b *Builder) CastDouble(e Expr) Expr {
	e.scaleless = false
	return b.double(asLiteral(e)).retyped(doubleResult(notFixed).Type)
}

// CastText is CAST AS CHAR or AS BINARY. An empty charsetName
// is the connection's, and a negative length is none.
func (b *Builder) CastText(e Expr, charsetName string, length int64) Expr {
	text := b.castText(e, charsetName, length)
	text.scaleless, text.borrowed = b.mariaDB(), e.lends(text)
	if e.isString() && text.borrowed {
		b.Recodings++
	}
	return text
}

func (b *Builder) castText(e Expr, charsetName string, length int64) Expr {
	collation := b.Collation
	if charsetName != "" {
		collation = b.defaultCollation(strings.ToLower(charsetName))
	}
	if e.Kind >= schema.UUID && collation == "binary" {
		e = e.retyped(binaryResult(16).Type)
	}
	e = b.text(e)
	rank := implicit
	if b.ranksCasts() && collation != "binary" {
		rank = casted
	}
	e = b.convert(e, textResult(collation, e.Size, rank), charset.Convert)
	if whole := e; b.Strict && length >= 0 {
		e = b.checked(e, func(v schema.Value) bool { return whole.characters(v.Bytes) <= length }, strictWarning)
	}
	switch {
	case length < 0:
		return e
	case e.Kind == schema.Binary:
		return pad(false)(b, []Expr{e, Int(length), Constant(e.Type, schema.Value{Bytes: []byte{0}})})
	}
	e = b.left([]Expr{e, Int(length)})
	e.declared = length
	return e
}

func (b *Builder) convertUsing(args []Expr) Expr {
	// Unlike CAST AS BINARY, this takes the text of a UUID or an address.
	return b.castText(b.text(args[0]), string(args[1].Value.Bytes), -1)
}

// CastTemporal is CAST AS DATE, AS DATETIME or AS TIME.
func (b *Builder) CastTemporal(e Expr, kind schema.Kind, scale int) Expr {
	if scale > maxFraction {
		return b.Refuse("over %d digits of a second", maxFraction)
	}
	unit := scalar.Pow10(maxFraction - scale)
	var half int64
	if kind == schema.Date {
		unit = scalar.Day
	} else if b.RoundFraction {
		half = unit / 2
	}
	if kind == schema.Time {
		return b.call(temporalResult(kind, scale), func(args schema.Row, _ []byte) (schema.Value, error) {
			if args[0].Int < 0 {
				return intValue(max((args[0].Int-half)/unit*unit, -maxTime))
			}
			return intValue(min((args[0].Int+half)/unit*unit, maxTime))
		}, b.clock(e))
	}
	// MySQL does not judge what a column already holds, but for a zero TIMESTAMP.
	trusted := e.Column != nil && e.HasDate() && !b.mariaDB()
	dropsZero := trusted && e.Kind == schema.Timestamp && b.NoZeroDates
	if e = b.dateTime(e); kind == schema.Date {
		e = b.truncated(e, scalar.Day)
	}
	return b.call(temporalResult(kind, scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		c := scalar.Unpack(args[0].Int)
		allowed := args[0].Int == 0 && (trusted || !b.NoZeroDates) || args[0].Int != 0 && c.Month*c.Day == 0 && (trusted || !b.NoZeroInDates && !b.NoZeroDates)
		switch {
		case args[0].Int == 0 && dropsZero:
			return null, nil
		case !isReal(c) && (!allowed || args[0].Int%scalar.Second != 0):
			return null, errUnrealDate()
		case c.Clock+half >= scalar.Day:
			return dateValue(c.In(time.UTC).Add(time.Second).Truncate(time.Second))
		}
		return intValue((args[0].Int + half) / unit * unit)
	}, e)
}

// literal is DATE '...', TIME '...' or TIMESTAMP '...'.
func literal(kind schema.Kind) builder {
	return func(b *Builder, args []Expr) Expr {
		if kind == schema.Time {
			return b.duration(args[0])
		}
		if e := b.dateTime(args[0]); e.Kind == kind && e.Const {
			return e
		}
		return b.Refuse("the literal %.40q", args[0].Value.Bytes)
	}
}
