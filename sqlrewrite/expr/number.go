package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// notFixed is the scale of a float that prints as many digits as it needs.
const notFixed = 31

// safeDigits is how many significant digits survive a trip through a double.
const safeDigits = 15

func doubleResult(scale int) Expr {
	if scale >= notFixed {
		return Expr{Type: schema.Type{Kind: schema.Double}}
	}
	return Expr{Type: schema.Type{Kind: schema.Double, Fixed: true, Precision: 17 + scale, Scale: scale}}
}

// floatScale is the scale that a number gives to a float computed from it.
func (e *Expr) floatScale() int {
	if e.isFloat() && !e.Fixed {
		return notFixed
	}
	return e.Scale
}

// retyped returns e's value as another type with the same stored form.
func (e Expr) retyped(t schema.Type) Expr {
	before := e.duckType()
	e.Type, e.Column, e.narrow = t, nil, false
	switch {
	case e.Const:
		return constant(e, e.Value)
	case e.duckType() != before:
		return e.At(cast(e.SQL, e.duckType()))
	}
	return e
}

// number returns e as arithmetic sees it: an Integer, a Decimal or a Double.
func (b *Builder) number(e Expr) Expr {
	if e.twoFaced {
		return b.refuseTwoFaced()
	}
	if e.param {
		return b.refuseParam()
	}
	switch e.Kind {
	case 0:
		return constant(doubleResult(0), null)
	case schema.Integer, schema.Decimal:
		e.Zerofill, e.shown = false, nil
		return e
	case schema.Float, schema.Double:
		return e.retyped(doubleResult(e.floatScale()).Type)
	case schema.Year, schema.Bit:
		return e.retyped(integerType(true))
	case schema.Enum, schema.Set:
		if b.mariaDB() {
			return e.retyped(integerType(false))
		}
		return b.CastDouble(e.retyped(integerType(true)))
	case schema.Text, schema.Binary:
		return b.parseDouble(e)
	case schema.Date, schema.DateTime, schema.Timestamp, schema.Time:
		return b.temporalNumber(e)
	case schema.JSON:
		return b.parseDouble(b.jsonNumber(e))
	}
	return b.Refuse("%s as a number", describe(e))
}

// double returns e as a Double.
func (b *Builder) double(e Expr) Expr {
	e = b.number(e)
	result := doubleResult(e.floatScale())
	switch {
	case e.isFloat():
		return e
	case e.Kind == schema.Integer && !e.Const:
		result.Nullable = e.Nullable
		return result.At(cast(e.SQL, "DOUBLE"))
	}
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) { return floatValue(e.doubleOf(args[0])) }, e)
}

// doubleOf returns the double nearest to a value of an Integer or Decimal.
func (e *Expr) doubleOf(v schema.Value) float64 {
	if !e.spelled && !e.InBytes() && v.Int < 1<<53 && v.Int > -1<<53 && (v.Int >= 0 || !e.Unsigned) {
		return float64(v.Int) / float64(scalar.Pow10(e.Scale))
	}
	x, _ := strconv.ParseFloat(e.decimalOf(v).String(), 64)
	return x
}

// leadingNumber returns the number that text starts with, or "0".
func leadingNumber(text []byte) (number []byte, err error) {
	text = bytes.TrimLeft(text, " ")
	if len(text) > 0 && (text[0] < ' ' || text[0] == 0xA0) {
		return nil, Unsupported("a string that starts with a control character, as a number")
	}
	skip := func(at int, set string, most int) int {
		for ; most > 0 && at < len(text) && bytes.IndexByte([]byte(set), text[at]) >= 0; most-- {
			at++
		}
		return at
	}
	const digits = "0123456789"
	start := skip(0, "+-", 1)
	end := skip(skip(skip(start, digits, len(text)), ".", 1), digits, len(text))
	if !bytes.ContainsAny(text[start:end], digits) {
		return []byte{'0'}, nil
	}
	if e := skip(end, "eE", 1); e > end {
		if sign := skip(e, "+-", 1); skip(sign, digits, 1) > sign {
			end = skip(sign, digits, len(text))
		}
	}
	return text[:end], nil
}

// numberText returns a string whose digits are ASCII.
func (b *Builder) numberText(e Expr) Expr {
	if e.twoFaced {
		return b.refuseTwoFaced()
	}
	if e.picked {
		return b.Refuse("MIN or MAX of an ENUM or a SET as a number, which is sometimes its position")
	}
	if e = b.plainText(e); b.Strict {
		return b.checked(e, func(v schema.Value) bool {
			_, err := decimal.NewFromString(string(v.Bytes))
			return err == nil
		}, strictWarning)
	}
	return e
}

func (b *Builder) refuseTwoFaced() Expr {
	return b.Refuse("a hexadecimal literal, a day's name or a choice among mixed types, as a number")
}

// parseDouble reads the number that a string starts with.
func (b *Builder) parseDouble(e Expr) Expr {
	scale := notFixed
	if e.scaleless {
		scale = 0
	}
	return b.call(doubleResult(scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		text, err := leadingNumber(args[0].Bytes)
		if err != nil {
			return null, err
		}
		x, _ := strconv.ParseFloat(string(text), 64)
		if scale == 0 && x != math.Trunc(x) {
			return null, Unsupported("a fraction in the text of a CAST or a date's format as a number, which MariaDB rounds; CAST it AS DECIMAL")
		}
		return floatValue(x)
	}, b.numberText(e))
}

// isShortNumber tells whether x stands for its text and for no other of that length.
func isShortNumber(text []byte, x float64) bool {
	if end := bytes.IndexAny(text, "eE"); end >= 0 {
		text = text[:end]
	}
	text = bytes.Trim(text, "+-0.")
	return len(text) == 0 ||
		len(text)-bytes.Count(text, []byte{'.'}) <= safeDigits && math.Abs(x) < 1e15 && math.Abs(x) > 1e-15
}

// exact returns e as an Integer or Decimal. A float becomes the decimal that it prints as.
func (b *Builder) exact(e Expr) Expr {
	switch e.Kind {
	case schema.Enum, schema.Set:
		return e.retyped(integerType(true))
	case schema.JSON:
		// MySQL reads the largest integers as negative.
		short := func(v schema.Value) bool {
			return len(v.Bytes) <= schema.MaxCompactDigits || bytes.ContainsRune(v.Bytes, '.')
		}
		e = b.checked(b.jsonNumber(e), short, "a JSON integer of over 18 digits as a DECIMAL")
	}
	result := b.spelledDecimal(maxDigits-maxScale, maxScale, maxScale+1)
	parse := func(text []byte) (schema.Value, error) {
		d, err := decimal.NewFromString(string(text))
		if err != nil || d.Exponent() < -maxScale || wholeDigits(d) > maxDigits-maxScale {
			return null, Unsupported("the number %.40s as a DECIMAL", text)
		}
		return decimalValue(d)
	}
	if e.isString() {
		return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
			text, err := leadingNumber(args[0].Bytes)
			if err != nil {
				return null, err
			}
			return parse(text)
		}, b.numberText(e))
	}
	if e = b.number(e); e.isExact() {
		return e
	}
	return b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		return parse(strconv.AppendFloat(scratch, args[0].Float(), 'e', -1, 64))
	}, e)
}

// toInteger returns an exact number that is whole as an Integer, and refuses one out of range.
func (b *Builder) toInteger(e Expr, unsigned bool) Expr {
	result := Expr{Type: integerType(unsigned), digits: min(e.wholeDigits(), 20)}
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		if s, ok := e.smallOf(args[0]); ok && s.scale == 0 && s.n >= 0 {
			return intValue(s.n)
		}
		return integerValue(e.decimalOf(args[0]), unsigned)
	}, e)
}

func integerValue(d decimal.Decimal, unsigned bool) (schema.Value, error) {
	switch n := d.BigInt(); {
	case unsigned && n.IsUint64():
		return intValue(int64(n.Uint64()))
	case !unsigned && n.IsInt64():
		return intValue(n.Int64())
	}
	return null, errIntegerRange()
}

func errIntegerRange() error { return Unsupported("an integer out of its type's range") }

// count returns a function's argument that is a position, a length or an amount, as a signed Integer.
func (b *Builder) count(e Expr) Expr {
	switch e = asLiteral(e); {
	case e.isNull():
		return constant(integerResult(1), null)
	case e.Kind == schema.Integer && !e.Unsigned:
		return b.number(e)
	case e.Kind == schema.Integer && !e.Const:
		return b.number(e).retyped(integerType(false))
	case e.isTemporal():
		return b.Refuse("%s as an integer", describe(e))
	case e.isExact():
		return b.toInteger(b.round(e, 0, halfAway), false)
	}
	// The servers round floats and strings in several ways.
	exact := b.exact(e)
	return b.call(integerResult(19), func(args schema.Row, _ []byte) (schema.Value, error) {
		d := exact.decimalOf(args[0])
		if !d.IsInteger() {
			return null, Unsupported("%s with a fraction as an integer", describe(e))
		}
		return integerValue(d, false)
	}, exact)
}
