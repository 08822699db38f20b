package expr

import (
	"time"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// This file has the functions of TIME values.

// timeResult gives a function that computes microseconds the range of a TIME.
func (b *Builder) timeResult(scale int, f func(args schema.Row) schema.Value, args ...Expr) Expr {
	most, strict := int64(maxTime), b.Strict
	if b.mariaDB() {
		most += scalar.Second - scalar.Pow10(maxFraction-scale)
	}
	return b.call(temporalResult(schema.Time, scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		v := f(args)
		if strict && max(v.Int, -v.Int) > most {
			return null, Unsupported(strictWarning)
		}
		v.Int = min(max(v.Int, -most), most)
		return v, nil
	}, args...)
}

// addTime is ADDTIME, or SUBTIME if sign is -1.
func addTime(sign int64) builder {
	return func(b *Builder, args []Expr) Expr {
		e, span := args[0], b.duration(args[1])
		if span.isNull() || args[1].param || e.Kind != schema.Time && e.Kind != schema.DateTime && e.Kind != schema.Timestamp {
			return b.Refuse("ADDTIME or SUBTIME other than of a DATETIME or a TIME, and a TIME")
		}
		if e.Kind != schema.Time {
			return b.later(e, span, sign)
		}
		return b.timeResult(max(e.Scale, span.Scale), func(args schema.Row) schema.Value {
			return schema.Value{Int: args[0].Int + sign*args[1].Int}
		}, e, span)
	}
}

func (b *Builder) later(date, span Expr, sign int64) Expr {
	date = b.checked(b.dateTime(date), func(v schema.Value) bool { return v.Int == 0 || isReal(scalar.Unpack(v.Int)) },
		"a TIME added to a date that is not in the calendar")
	return b.onCalendar(temporalResult(schema.DateTime, max(date.Scale, span.Scale)), date, func(t time.Time, rest schema.Row) (schema.Value, error) {
		return interval{micros: 1}.addTo(t, sign, rest[0].Int)
	}, span)
}

func (b *Builder) timestamp(args []Expr) Expr {
	e := b.dateTime(args[0])
	switch text := args[0]; {
	case text.HasDate(), text.Const && !text.param:
	case text.Kind == schema.Text && !text.param && len(args) == 1:
		e = b.checked(e, func(v schema.Value) bool { return v.Int%scalar.Second == 0 && v.Int != 0 }, "TIMESTAMP() of a string with a fraction of a second; CAST it")
		if e.Scale = maxFraction; b.mariaDB() {
			e.Scale = b.textScale(text)
		}
	default:
		return b.Refuse("TIMESTAMP() of %s that is not a literal; CAST it AS DATETIME", describe(args[0]))
	}
	if len(args) > 1 {
		return b.later(e, b.duration(args[1]), 1)
	}
	return b.CastTemporal(e, schema.DateTime, e.Scale)
}

func (b *Builder) timeDiff(args []Expr) Expr {
	x, y := args[0], args[1]
	switch {
	case x.Kind == schema.Time && y.Kind == schema.Time:
	case x.HasDate() && y.HasDate() && x.Kind != schema.Date && y.Kind != schema.Date:
		real := func(e Expr) Expr {
			return b.elapsed(b.checked(b.dateTime(e), func(v schema.Value) bool { return isReal(scalar.Unpack(v.Int)) },
				"TIMEDIFF of a date that is not in the calendar"))
		}
		x, y = real(x), real(y)
	default:
		return b.Refuse("TIMEDIFF other than of two DATETIME or two TIME values")
	}
	return b.timeResult(max(args[0].Scale, args[1].Scale), func(args schema.Row) schema.Value {
		return schema.Value{Int: args[0].Int - args[1].Int}
	}, x, y)
}

func (b *Builder) timeToSec(args []Expr) Expr {
	e := b.clock(args[0])
	if !b.mariaDB() {
		return sifted(integerResult(10), e, scalar.Second, 0, 1)
	}
	return b.seconds(e, 10)
}

// seconds returns a count of microseconds as seconds, with the digits that its type has.
func (b *Builder) seconds(e Expr, digits int) Expr {
	if e.Scale == 0 {
		return sifted(integerResult(digits), e, scalar.Second, 0, 1)
	}
	number := b.mapDecimal(e.retyped(integerType(false)), digits, e.Scale, func(d decimal.Decimal) (decimal.Decimal, error) {
		return d.Shift(-maxFraction), nil
	})
	return b.withWholeSeconds(number)
}

// micros returns a number of seconds as microseconds, kept within a range that is wider than any date's.
func (b *Builder) micros(e Expr, function string) (micros Expr, scale int) {
	if e.isNull() {
		e = b.count(e)
	}
	if !e.isExact() || e.param {
		return b.Refuse("%s of anything but an integer or a DECIMAL", function), 0
	}
	scale, most := min(e.Scale, maxFraction), decimal.New(1, 12)
	return b.call(integerResult(19), func(args schema.Row, _ []byte) (schema.Value, error) {
		if s, ok := e.smallOf(args[0]); ok && s.scale <= scale && s.magnitude() < 1e12 {
			return intValue(s.n * scalar.Pow10(maxFraction-s.scale))
		}
		d := e.decimalOf(args[0])
		if !d.Shift(int32(scale)).IsInteger() {
			return null, Unsupported("%s of a number with more digits than its result; ROUND it first", function)
		}
		return integerValue(decimal.Max(decimal.Min(d, most), most.Neg()).Shift(maxFraction), false)
	}, e), scale
}

func (b *Builder) secToTime(args []Expr) Expr {
	micros, scale := b.micros(args[0], "SEC_TO_TIME")
	return b.timeResult(scale, func(args schema.Row) schema.Value { return args[0] }, micros)
}

func (b *Builder) makeTime(args []Expr) Expr {
	micros, scale := b.micros(args[2], "MAKETIME")
	hours := b.checked(b.count(args[0]), func(v schema.Value) bool { return -838 < v.Int && v.Int < 838 }, "MAKETIME of 838 hours or more")
	return b.timeResult(scale, func(args schema.Row) schema.Value {
		hours, minutes, micros := args[0].Int, args[1].Int, args[2].Int
		switch {
		case minutes < 0 || minutes > 59 || micros < 0 || micros >= scalar.Minute:
			return null
		case hours < 0:
			return schema.Value{Int: -scalar.ClockOf(-hours, minutes, 0) - micros}
		}
		return schema.Value{Int: scalar.ClockOf(hours, minutes, 0) + micros}
	}, hours, b.count(args[1]), micros)
}
