package expr

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

const maxFraction = 6

func temporalResult(kind schema.Kind, scale int) Expr {
	return Expr{Type: schema.Type{Kind: kind, Scale: scale}}
}

// dateSpelling is a date that both servers read alike: a four-digit year first, and no zone.
var dateSpelling = regexp.MustCompile(
	`^(\d{4})(?:[-/](\d\d?)[-/](\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{1,6}))?)?)?|(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d))?)$`)

// parseDate reads a real date or the zero date, and tells which type its spelling has.
func (b *Builder) parseDate(text []byte) (packed int64, t schema.Type, err error) {
	if len(text) > len(time.DateTime) && !b.Strict {
		// The servers drop the Z of RFC 3339 with a warning, and convert nothing.
		text = bytes.TrimSuffix(text, []byte{'Z'})
	}
	if c, ok := scalar.ParseCivil(text); ok && isReal(c) && len(text) == len(time.DateOnly) {
		return c.Pack(), schema.Type{Kind: schema.Date}, nil
	} else if ok && isReal(c) && len(text) == len(time.DateTime) && text[13] == ':' {
		return c.Pack(), schema.Type{Kind: schema.DateTime}, nil
	}
	if m := dateSpelling.FindSubmatch(text); m != nil {
		if m[2] == nil {
			copy(m[2:7], m[8:])
		}
		var n [8]int
		for i := 1; i < len(n); i++ {
			n[i], _ = strconv.Atoi(string(m[i]))
		}
		c := scalar.Civil{Year: n[1], Month: n[2], Day: n[3], Clock: scalar.ClockOf(int64(n[4]), int64(n[5]), int64(n[6]))}
		c.Clock += int64(n[7]) * scalar.Pow10(maxFraction-len(m[7]))
		if t = (schema.Type{Kind: schema.DateTime, Scale: len(m[7])}); m[4] == nil {
			t.Kind = schema.Date
		}
		if n[4] < 24 && n[5] < 60 && n[6] < 60 && (isReal(c) || c == scalar.Civil{} && !b.NoZeroDates) {
			return c.Pack(), t, nil
		}
	}
	return 0, t, Unsupported("%.40q as a date; write a valid YYYY-MM-DD hh:mm:ss", text)
}

// isReal tells whether c is in the calendar.
func isReal(c scalar.Civil) bool {
	return c.Year > 0 && c.Month > 0 && c.Month <= 12 && c.Day > 0 && (c.Day <= 28 || c.Day <= daysIn(c.Year, c.Month))
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// dateTime returns e as a Date or a DateTime.
func (b *Builder) dateTime(e Expr) Expr {
	switch {
	case e.Kind == schema.Date, e.Kind == schema.DateTime:
		return e // even a NULL, whose digits of a second count in a CASE
	case e.Kind == schema.Timestamp:
		return b.shifted(temporalResult(schema.DateTime, e.Scale), e, func(moment int64) (schema.Value, error) {
			return intValue(e.Civil(schema.Value{Int: moment}, b.Zone).Pack())
		})
	case e.isNull():
		return constant(temporalResult(schema.DateTime, 0), null)
	case e.Kind != schema.Text && (e.Kind != schema.Integer || !e.Const):
		return b.Refuse("%s as a date", describe(e))
	}
	if e = b.plainText(e); e.Const && b.err == nil {
		packed, t, err := b.parseDate(e.Value.Bytes)
		if err != nil {
			return b.Fail(err)
		}
		return Constant(t, schema.Value{Int: packed})
	}
	return b.call(temporalResult(schema.DateTime, maxFraction), func(args schema.Row, _ []byte) (schema.Value, error) {
		packed, _, err := b.parseDate(args[0].Bytes)
		return schema.Value{Int: packed}, err
	}, e)
}

// duration returns a Time, or a constant that spells one, as a Time.
func (b *Builder) duration(e Expr) Expr {
	switch {
	case e.Kind == schema.Time:
		return e
	case e.isNull():
		return constant(temporalResult(schema.Time, 0), null)
	case e.Const && e.Kind == schema.Text:
		if micros, ok := scalar.ParseTime(e.Value.Bytes); ok && max(micros, -micros) <= maxTime {
			_, fraction, _ := bytes.Cut(e.Value.Bytes, []byte{'.'})
			return Constant(schema.Type{Kind: schema.Time, Scale: len(fraction)}, schema.Value{Int: micros})
		}
	}
	return b.Refuse("%s as a TIME, other than a constant hh:mm:ss", describe(e))
}

const maxTime = 839*scalar.Hour - scalar.Second

func (b *Builder) comparableTimes(list []Expr) []Expr {
	switch list = b.fittedTimes(list); {
	case slices.ContainsFunc(list, func(e Expr) bool { return e.Kind == schema.Time }):
		return mapped(list, b.duration)
	case b.mariaDB() && !slices.ContainsFunc(list, func(e Expr) bool { return e.Kind != schema.Timestamp }):
		return list
	case slices.ContainsFunc(list, func(e Expr) bool { return e.Kind == schema.Date }) &&
		slices.ContainsFunc(list, func(e Expr) bool { return e.isString() && !e.Const }):
		b.Refuse("comparing a DATE with a string that is not a constant; CAST it first")
	}
	return mapped(list, func(e Expr) Expr {
		if e.twoFaced && e.HasDate() && b.NoZeroDates && !b.mariaDB() {
			return b.dateTime(b.checked(e, func(v schema.Value) bool { return v.Int != 0 },
				"comparing a zero date from a choice among types of dates, which MySQL takes for NULL if it was a TIMESTAMP"))
		}
		return b.dateTime(e)
	})
}

// temporalNumber returns a date or a time as the number YYYYMMDDhhmmss.
func (b *Builder) temporalNumber(e Expr) Expr {
	if e.HasDate() {
		e = b.dateTime(e)
	}
	const digits = 14
	number := b.call(b.spelledDecimal(digits, e.Scale, 0), func(args schema.Row, scratch []byte) (schema.Value, error) {
		text, err := e.AppendText(scratch, args[0], &schema.Format{})
		if err != nil {
			return null, err
		}
		text = slices.Concat(text[:1], bytes.Join(bytes.FieldsFunc(text[1:], func(r rune) bool { return r == '-' || r == ':' || r == ' ' }), nil))
		return decimalValue(decimal.RequireFromString(string(text)))
	}, e)
	if e.Scale == 0 {
		return b.toInteger(number, false)
	}
	return b.withWholeSeconds(native(number))
}

// onCalendar applies f to a date, as a time in UTC, and the other arguments.
// A zero month or day gives NULL. The servers' ways with 30 February and the year 0 are refused.
func (b *Builder) onCalendar(result, date Expr, f func(t time.Time, rest schema.Row) (schema.Value, error), rest ...Expr) Expr {
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		t, ok, err := calendarTime(args[0])
		if !ok {
			return null, err
		}
		return f(t, args[1:])
	}, slices.Concat([]Expr{b.dateTime(date)}, rest)...)
}

func calendarTime(v schema.Value) (t time.Time, ok bool, err error) {
	c := scalar.Unpack(v.Int)
	switch {
	case isReal(c):
		return c.In(time.UTC), true, nil
	case c.Month == 0 || c.Day == 0:
		return t, false, nil
	}
	return t, false, errUnrealDate()
}

func errUnrealDate() error {
	return Unsupported("this function of a date that is not in the calendar")
}

// dateValue returns what the clock of t shows, and NULL past the last date.
func dateValue(t time.Time) (schema.Value, error) {
	switch c := scalar.CivilOf(t); {
	case c.Year > 9999:
		return null, nil
	case c.Year < 1:
		return null, Unsupported("a computed date before the year 1")
	default:
		return intValue(c.Pack())
	}
}
