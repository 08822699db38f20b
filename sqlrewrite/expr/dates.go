package expr

import (
	"strconv"
	"strings"
	"time"

	"vitess.io/vitess/go/mysql/datetime"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// sifted returns x / unit % limit * factor of an integer's stored form, without a call into Go. A limit of 0 is none.
func sifted(result, e Expr, unit, limit, factor int64) Expr {
	if e.Const {
		if e.Value.Int /= unit; limit > 0 {
			e.Value.Int %= limit
		}
		e.Value.Int *= factor
		return constant(result, e.Value)
	}
	sql := e.SQL
	for _, step := range []struct {
		op string
		by int64
	}{{" // ", unit}, {" % ", limit}, {" * ", factor}} {
		if step.by > 1 {
			sql += step.op + strconv.FormatInt(step.by, 10)
		}
	}
	result.Nullable = true
	return result.At("(" + sql + ")")
}

// truncated returns a date without what is finer than unit. A function that sees no more
// than that gets few distinct arguments, and the engine remembers its results.
func (b *Builder) truncated(e Expr, unit int64) Expr {
	switch e = b.dateTime(e); {
	case e.Kind == schema.Date, unit == 1:
		return e
	case unit == scalar.Day && e.day != nil:
		return *e.day
	case unit == scalar.Day:
		return sifted(temporalResult(schema.Date, 0), e, unit, 0, unit)
	}
	return sifted(temporalResult(schema.DateTime, 0), e, unit, 0, unit)
}

// The stored form gives each month 32 days, and each year 13 months.
const (
	packedMonth = 32 * scalar.Day
	packedYear  = 13 * packedMonth
)

// datePart is a function that reads a field of a date, real or not.
func datePart(unit, limit int64) builder {
	return func(b *Builder, args []Expr) Expr {
		return sifted(integerResult(4), b.dateTime(args[0]), unit, limit, 1)
	}
}

func (b *Builder) year(args []Expr) Expr {
	e := datePart(packedYear, 0)(b, args)
	if !b.mariaDB() {
		e = e.retyped(integerType(true))
		e.year = true
	}
	return e
}

func (b *Builder) quarter(args []Expr) Expr {
	return sifted(integerResult(1), b.Arithmetic("+", datePart(packedMonth, 13)(b, args), Int(2)), 3, 0, 1)
}

// clockPart is a function that reads a field of a time of day, or of a TIME.
func clockPart(unit, limit int64) builder {
	return func(b *Builder, args []Expr) Expr {
		if text := args[0]; text.Kind == schema.Text && !text.Const {
			// The servers read a shorter one as a TIME.
			text = b.checked(b.plainText(text), func(v schema.Value) bool { return len(v.Bytes) >= len(time.DateTime) && v.Bytes[10] == ' ' },
				"a part of the time in a string other than YYYY-MM-DD hh:mm:ss; CAST it first")
			args = []Expr{b.dateTime(text)}
		}
		e := b.clock(args[0])
		if !args[0].HasDate() {
			e = b.abs([]Expr{e.retyped(integerType(false))})
		}
		return sifted(integerResult(6), e, unit, limit, 1)
	}
}

// clock returns a TIME, or the time of day of a date.
func (b *Builder) clock(e Expr) Expr {
	if e.Kind == schema.Text && e.Const && !dateSpelling.Match(e.Value.Bytes) || e.Kind == schema.Time {
		return b.duration(e)
	}
	// MySQL reads a string with a T as a TIME.
	if text := string(e.Value.Bytes); !e.HasDate() && !e.isNull() && (e.Kind != schema.Text || !strings.Contains(text, ":") || strings.Contains(text, "T")) {
		return b.Refuse("%s as a time of day", describe(e))
	}
	e = b.dateTime(e)
	return sifted(temporalResult(schema.Time, e.Scale), e, 1, scalar.Day, 1)
}

// calendarPart is a function of a real date's day.
func calendarPart(part func(time.Time) int) builder {
	return func(b *Builder, args []Expr) Expr {
		return b.onCalendar(integerResult(7), b.truncated(args[0], scalar.Day), func(t time.Time, _ schema.Row) (schema.Value, error) {
			return intValue(part(t))
		})
	}
}

// unixEpochDay is TO_DAYS('1970-01-01').
const unixEpochDay = 719528

func dayNumber(t time.Time) int { return int((t.Unix() + unixEpochDay*86400) / 86400) }

// elapsed returns the microseconds from day 0 to a date.
func (b *Builder) elapsed(e Expr) Expr {
	return b.shifted(integerResult(18), b.dateTime(e), func(date int64) (schema.Value, error) {
		t, ok, err := calendarTime(schema.Value{Int: date})
		if !ok {
			return null, err
		}
		return intValue(int64(dayNumber(t))*scalar.Day + date%scalar.Day)
	})
}

func (b *Builder) toSeconds(args []Expr) Expr {
	return sifted(integerResult(12), b.elapsed(args[0]), scalar.Second, 0, 1)
}

func (b *Builder) fromDays(args []Expr) Expr {
	return b.call(temporalResult(schema.Date, 0), func(args schema.Row, _ []byte) (schema.Value, error) {
		const lastDay = 3652424
		switch n := args[0].Int; {
		case 0 <= n && n < 366 && !b.NoZeroDates:
			return intValue(0)
		case n < 366 || n > lastDay:
			return null, Unsupported("FROM_DAYS outside the years 1 to 9999")
		}
		return dateValue(time.Unix((args[0].Int-unixEpochDay)*86400, 0).UTC())
	}, b.count(args[0]))
}

// week is WEEK or YEARWEEK, whose second argument is the mode.
func week(number func(datetime.Date, int) int, defaultMode func(*Builder) int) builder {
	return func(b *Builder, args []Expr) Expr {
		mode := Int(int64(defaultMode(b)))
		if len(args) > 1 {
			mode = args[1]
		}
		n, ok := mode.ConstInt()
		if !ok {
			return b.Refuse("a week mode that is not a constant integer")
		}
		return calendarPart(func(t time.Time) int { return number(datetime.NewDateFromStd(t), int(n&7)) })(b, args)
	}
}

func (b *Builder) extract(args []Expr) Expr {
	unit, date := strings.ToLower(string(args[0].Value.Bytes)), args[1]
	fields := unitFields(unit)
	// For a unit such as DAY_HOUR, MySQL asks for a TIME, and only a DATETIME column gives its day with that.
	losesDay := len(fields) > 1 && fields[0] == "day" && !b.mariaDB() && (date.Kind == schema.Date || date.Column == nil)
	if losesDay {
		return b.Refuse("EXTRACT of %s from anything but a DATETIME column", strings.ToUpper(unit))
	}
	if !date.HasDate() && !date.isNull() {
		return b.Refuse("EXTRACT from %s; CAST it AS DATETIME first", describe(date))
	}
	// A compound unit gives the digits of its fields in a row.
	var digits Expr
	for i, field := range fields {
		part, shift := b.Call(field, args[1:]).retyped(integerType(false)), int64(100)
		if part.year = false; field == "microsecond" {
			shift = scalar.Second
		}
		if i > 0 {
			part = b.Arithmetic("+", sifted(integerResult(12), digits, 1, 0, shift), part)
		}
		digits = part
	}
	return digits
}

func (b *Builder) dateDiff(args []Expr) Expr {
	days := calendarPart(dayNumber)
	return b.Arithmetic("-", days(b, args[:1]), days(b, args[1:]))
}

func (b *Builder) timestampDiff(args []Expr) Expr {
	unit := unitLength(string(args[0].Value.Bytes))
	if unit.months == 0 {
		return sifted(integerResult(18), b.Arithmetic("-", b.elapsed(args[2]), b.elapsed(args[1])), unit.micros, 0, 1)
	}
	return b.onCalendar(integerResult(18), args[1], func(from time.Time, rest schema.Row) (schema.Value, error) {
		to, ok, err := calendarTime(rest[0])
		if !ok {
			return null, err
		}
		// In the stored form each month is 32 days, so only whole months count.
		packed := rest[0].Int - scalar.CivilOf(from).Pack() - int64(to.Year()-from.Year())*packedMonth
		return intValue(packed / packedMonth / unit.months)
	}, b.dateTime(args[2]))
}

func (b *Builder) lastDay(args []Expr) Expr {
	return b.call(temporalResult(schema.Date, 0), func(args schema.Row, _ []byte) (schema.Value, error) {
		switch c := scalar.Unpack(args[0].Int); {
		case c.Month == 0:
			return null, nil
		case c.Year == 0 || c.Day == 0:
			return null, errUnrealDate()
		default:
			return intValue(scalar.Civil{Year: c.Year, Month: c.Month, Day: daysIn(c.Year, c.Month)}.Pack())
		}
	}, b.truncated(args[0], scalar.Day))
}

func (b *Builder) makeDate(args []Expr) Expr {
	return b.call(temporalResult(schema.Date, 0), func(args schema.Row, _ []byte) (schema.Value, error) {
		year, day := args[0].Int, args[1].Int
		switch {
		case day <= 0 || year < 0 || year > 9999:
			return null, nil
		case day > 1<<22:
			return null, Unsupported("MAKEDATE of over %d days", 1<<22)
		case year < 100:
			year = fullYear(year)
		}
		return dateValue(time.Date(int(year), 1, int(day), 0, 0, 0, 0, time.UTC))
	}, b.count(args[0]), b.count(args[1]))
}

// fullYear is the year that two digits stand for.
func fullYear[T int | int64](year T) T { return 1970 + (year+30)%100 }

// period is PERIOD_ADD if adds is set, else PERIOD_DIFF.
func period(adds bool) builder {
	return func(b *Builder, args []Expr) Expr {
		months := func(period int64) (int64, bool) {
			return period/100*12 + period%100 - 1, 10001 <= period && period <= 999912 && 1 <= period%100 && period%100 <= 12
		}
		return b.call(integerResult(7), func(args schema.Row, _ []byte) (schema.Value, error) {
			first, ok := months(args[0].Int)
			second, secondOK := months(args[1].Int)
			switch sum := first + args[1].Int; {
			case ok && adds && 1200 <= sum && sum < 1<<24:
				return intValue(sum/12*100 + sum%12 + 1)
			case ok && !adds && secondOK:
				return intValue(first - second)
			}
			return null, Unsupported("a period other than YYYYMM")
		}, b.count(args[0]), b.count(args[1]))
	}
}

// now is NOW and its kin, which give the statement's time as a value of that kind.
func now(kind schema.Kind, utc bool) builder {
	return func(b *Builder, args []Expr) Expr {
		scale := int64(0)
		if len(args) > 0 {
			var ok bool
			if scale, ok = args[0].ConstInt(); !ok || scale < 0 || scale > maxFraction {
				return b.Refuse("a precision of the current time other than 0 to 6")
			}
		}
		t := b.statementTime().In(b.Zone)
		if utc {
			t = t.UTC()
		}
		packed := scalar.CivilOf(t).Pack()
		packed -= packed % scalar.Pow10(maxFraction-int(scale))
		switch kind {
		case schema.Date:
			packed -= packed % scalar.Day
		case schema.Time:
			packed %= scalar.Day
		}
		return Constant(schema.Type{Kind: kind, Scale: int(scale)}, schema.Value{Int: packed})
	}
}
