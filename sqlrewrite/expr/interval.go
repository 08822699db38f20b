package expr

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// interval is a length of time: so many months, or so many microseconds.
type interval struct{ months, micros int64 }

// unitLength returns the length of a simple unit.
func unitLength(unit string) interval {
	return map[string]interval{
		"microsecond": {micros: 1}, "second": {micros: scalar.Second}, "minute": {micros: scalar.Minute},
		"hour": {micros: scalar.Hour}, "day": {micros: scalar.Day}, "week": {micros: 7 * scalar.Day},
		"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
	}[strings.ToLower(unit)]
}

// unitFields returns the simple units of one such as DAY_MINUTE, largest first.
func unitFields(unit string) []string {
	first, last, compound := strings.Cut(strings.ToLower(unit), "_")
	if !compound {
		return []string{first}
	}
	all := []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}
	return all[slices.Index(all, first) : slices.Index(all, last)+1]
}

// amount returns an INTERVAL as a count of some unit, and the digits of a second that it gives to a sum.
func (b *Builder) amount(e Expr, unitName string) (count Expr, unit interval, scale int) {
	fields := unitFields(unitName)
	if unit = unitLength(fields[len(fields)-1]); unit.micros == 1 {
		scale = maxFraction
	}
	switch {
	case e.isNull():
	case len(fields) > 1 && (e.Kind == schema.Text || e.Kind == schema.Integer):
		return b.call(integerResult(18), func(args schema.Row, _ []byte) (schema.Value, error) {
			return compoundAmount(args[0].Bytes, fields)
		}, b.plainText(asLiteral(e))), unit, scale
	case len(fields) > 1, unit.micros == scalar.Second && (e.param || e.Members != nil || e.isTemporal() || e.isFloat() && e.Fixed):
		b.Refuse("an INTERVAL in %s of %s", unitName, describe(e))
	case unit.micros == scalar.Second && e.Kind != schema.Integer && e.Kind != schema.Bit && e.Kind != schema.Year:
		if scale = maxFraction; e.isExact() {
			scale = min(e.Scale, maxFraction)
		}
		exact := b.exact(e)
		return b.call(integerResult(18), func(args schema.Row, _ []byte) (schema.Value, error) {
			if d := exact.decimalOf(args[0]); d.Shift(int32(scale)).IsInteger() {
				return integerValue(d.Shift(maxFraction), false)
			}
			return null, Unsupported("an INTERVAL in seconds with more digits than its type shows")
		}, exact), interval{micros: 1}, scale
	}
	return b.count(e), unit, scale
}

var compoundSpelling = regexp.MustCompile(`^ *-?\d{1,7}(?:[-: .]\d{1,6})*$`)

// compoundAmount reads text such as '1 2:30' as a count of the last field. Fields are left out from the left.
func compoundAmount(text []byte, fields []string) (schema.Value, error) {
	parts := bytes.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if !compoundSpelling.Match(text) || len(parts) > len(fields) || len(parts) < len(fields) && fields[len(fields)-1] == "microsecond" {
		return null, Unsupported("%.40q as an INTERVAL of %s", text, strings.Join(fields, ", "))
	}
	last, total := unitLength(fields[len(fields)-1]), int64(0)
	for i, field := range fields[len(fields)-len(parts):] {
		n, _ := scalar.ParseDigits(parts[i])
		unit := unitLength(field)
		if unit.micros == 1 {
			unit.micros = scalar.Pow10(maxFraction - len(parts[i]))
		}
		total += int64(n) * ((unit.months + unit.micros) / (last.months + last.micros))
	}
	if bytes.TrimLeft(text, " ")[0] == '-' {
		total = -total
	}
	return intValue(total)
}

// dateAdd is DATE_ADD(date, amount, unit), or DATE_SUB if sign is -1.
func dateAdd(sign int64) builder {
	return func(b *Builder, args []Expr) Expr {
		count, unit, scale := b.amount(args[1], string(args[2].Value.Bytes))
		wholeDays := unit.micros%scalar.Day == 0
		if args[0].Kind == schema.Text && !args[0].param && scale == 0 {
			return b.textAdd(args[0], count, unit, sign)
		}
		if !args[0].HasDate() && !args[0].isNull() {
			return b.Refuse("this INTERVAL added to %s; CAST it AS DATETIME first", describe(args[0]))
		}
		add := func(date Expr) Expr {
			result := temporalResult(date.Kind, max(date.Scale, scale))
			if !wholeDays {
				result.Kind = schema.DateTime
			}
			return b.onCalendar(result, date, func(t time.Time, rest schema.Row) (schema.Value, error) {
				return unit.addTo(t, sign, rest[0].Int)
			}, count)
		}
		date := b.dateTime(args[0])
		sum := add(date)
		switch {
		case !args[0].HasDate():
			return constant(b.connectionText(0, coercible), null)
		case wholeDays && sum.Kind == schema.DateTime:
			day := add(b.truncated(date, scalar.Day))
			sum.day = &day
		}
		return sum
	}
}

// textScale returns the digits of a second that MariaDB expects of a string without any.
func (b *Builder) textScale(e Expr) int {
	switch {
	case e.Const, e.maker == dateFunction:
	case e.Column != nil, e.maker == concatenation:
		return maxFraction
	default:
		b.Refuse("this string as a date; CAST it AS DATETIME first")
	}
	return 0
}

// textAdd adds to a string, and gives one: with a time of day if the string or the unit has one.
func (b *Builder) textAdd(e, count Expr, unit interval, sign int64) Expr {
	scale := 0
	if b.mariaDB() {
		scale = b.textScale(e)
	}
	result := b.connectionText(int64(len(time.DateTime)+1+scale), coercible)
	result.twoFaced = true
	sum := b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		packed, t, err := b.parseDate(args[0].Bytes)
		if err != nil || t.Scale > 0 {
			return null, cmp.Or(err, Unsupported("an INTERVAL added to a string with a fraction of a second; CAST it first"))
		}
		from, ok, err := calendarTime(schema.Value{Int: packed})
		if !ok {
			return null, err
		}
		sum, err := unit.addTo(from, sign, args[1].Int)
		switch {
		case sum.Null:
			return null, err
		case t.Kind == schema.Date && unit.micros%scalar.Day == 0:
			return bytesValue(scalar.Unpack(sum.Int).AppendDate(scratch))
		}
		return bytesValue(scalar.Unpack(sum.Int).AppendDateTime(scratch, scale))
	}, b.plainText(e), count)
	if scale == 0 {
		sum.maker = dateFunction
	}
	return sum
}

func (unit interval) addTo(t time.Time, sign, n int64) (schema.Value, error) {
	const mostMonths = 12 * 10_000
	if most := mostMonths * 31 * scalar.Day / (unit.micros + unit.months*31*scalar.Day); n > most || n < -most {
		return null, Unsupported("an INTERVAL of over 10,000 years")
	}
	if n *= sign; unit.months == 0 {
		return dateValue(time.UnixMicro(t.UnixMicro() + n*unit.micros).UTC())
	}
	first := t.AddDate(0, int(n*unit.months), 1-t.Day())
	return dateValue(first.AddDate(0, 0, min(t.Day(), daysIn(first.Year(), int(first.Month())))-1))
}
