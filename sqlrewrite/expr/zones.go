package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/reconstruct/schema/scalar"
)

// This file converts between moments and the clocks of time zones.

// lastMoment returns the last second that the source converts, and 0 if its version is not known.
func (b *Builder) lastMoment() int64 {
	switch {
	case b.Version == 0:
		return 0
	case b.mariaDB() && b.Version >= 110500:
		return 1<<32 - 1
	case !b.mariaDB() && b.Version >= 80028:
		return 32536771199
	}
	return 1<<31 - 1
}

// converts tells whether the source converts a moment at all. It refuses one for which the zones' rules are not known.
func (b *Builder) converts(t time.Time, zones ...*time.Location) (bool, error) {
	const lastKnownRule = 1<<32 - 1
	changes := func(zone *time.Location) bool {
		start, end := t.In(zone).ZoneBounds()
		return !start.IsZero() || !end.IsZero()
	}
	switch second, last := t.Unix(), b.lastMoment(); {
	case second < 1<<31:
		return second >= 0, nil
	case last > 0 && second > last:
		return false, nil
	case last == 0 || second > lastKnownRule && slices.ContainsFunc(zones, changes):
		return false, Unsupported("a time zone conversion this far in the future")
	}
	return true, nil
}

// moment returns when a zone's clocks show what clock does: the first time if they
// repeat it, and the time of the change if they skip it.
func moment(clock time.Time, zone *time.Location) (time.Time, error) {
	found := scalar.Moments(clock, zone)
	switch {
	case len(found) != 1 && strings.HasPrefix(strings.ToUpper(zone.String()), "SYSTEM"):
		// The servers search the system's zone in another way than their own tables.
		return clock, Unsupported("a local time that the clocks of the zone SYSTEM skip or repeat; name the zone")
	case len(found) == 0:
		_, change := clock.Add(-24 * time.Hour).In(zone).ZoneBounds()
		return change.Add(time.Duration(clock.Nanosecond())), nil
	}
	return found[0], nil
}

// momentValue returns a moment as a TIMESTAMP. Later versions of MariaDB keep the first of all for the zero date.
func (b *Builder) momentValue(t time.Time) (schema.Value, error) {
	switch {
	case t.UnixMicro() != 0 || !b.mariaDB() || b.Version < 110500:
		return intValue(t.UnixMicro())
	case b.Version < 110800:
		return null, Unsupported("the Unix time 0, on this version of the source")
	}
	return null, nil
}

func (b *Builder) unixTimestamp(args []Expr) Expr {
	if len(args) == 0 {
		return Int(b.statementTime().Unix())
	}
	const digits = 11
	e := args[0]
	switch {
	case e.Kind == schema.Timestamp && e.Column == nil:
		return b.seconds(b.Unless(e.SQL+" = 0", e, "UNIX_TIMESTAMP of a computed zero date"), digits)
	case e.Kind == schema.Timestamp:
		return b.seconds(e, digits)
	case e.Kind == schema.Text && (!e.Const || e.param):
		return b.Refuse("UNIX_TIMESTAMP of a string that is not a literal; CAST it AS DATETIME first")
	}
	none := schema.Value{Null: b.mariaDB()}
	e = b.dateTime(e)
	return b.seconds(b.shifted(temporalResult(schema.Timestamp, e.Scale), e, func(date int64) (schema.Value, error) {
		clock, ok, err := calendarTime(schema.Value{Int: date})
		if !ok {
			return none, err
		}
		t, err := moment(clock, b.Zone)
		if ok, rangeErr := b.converts(t, b.Zone); !ok || err != nil {
			return none, cmp.Or(err, rangeErr)
		}
		if t.Unix() == 0 && t.Nanosecond() > 0 {
			return null, Unsupported("UNIX_TIMESTAMP within the first second of 1970")
		}
		return b.momentValue(t)
	}), digits)
}

func (b *Builder) fromUnixTime(args []Expr) Expr {
	micros, scale := b.micros(args[0], "FROM_UNIXTIME")
	kind := schema.DateTime
	if b.mariaDB() && b.Version >= 110700 {
		kind = schema.Timestamp
	}
	date := b.call(temporalResult(kind, scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		t := time.UnixMicro(args[0].Int).In(b.Zone)
		if ok, err := b.converts(t, b.Zone); !ok {
			return null, err
		}
		if kind == schema.Timestamp {
			return b.momentValue(t)
		}
		return dateValue(t)
	}, micros)
	if len(args) > 1 {
		return b.dateFormat([]Expr{date, args[1]})
	}
	return date
}

func (b *Builder) convertTZ(args []Expr) Expr {
	date, from, to := b.dateTime(args[0]), b.zone(args[1]), b.zone(args[2])
	switch {
	case args[0].Kind == schema.Text && !args[0].Const || args[0].param:
		return b.Refuse("CONVERT_TZ of a string that is not a literal; CAST it AS DATETIME first")
	case from == nil || to == nil:
		return constant(temporalResult(schema.DateTime, date.Scale), null)
	}
	fromDate := date.Kind == schema.Date
	return b.shifted(temporalResult(schema.DateTime, date.Scale), date, func(date int64) (schema.Value, error) {
		clock, ok, err := calendarTime(schema.Value{Int: date})
		if !ok {
			return null, err
		}
		t, err := moment(clock, from)
		ok, rangeErr := b.converts(t, from, to)
		switch {
		case err != nil || rangeErr != nil:
			return null, cmp.Or(err, rangeErr)
		case (!ok || t.Unix() == 0) && fromDate:
			return null, Unsupported("CONVERT_TZ of a DATE outside the range of TIMESTAMP; CAST it AS DATETIME first")
		case !ok || t.Unix() == 0:
			return dateValue(clock)
		}
		return dateValue(t.In(to))
	}, from, to)
}

// zone returns the zone that a constant names, or nil if the source knows none.
func (b *Builder) zone(e Expr) *time.Location {
	name := string(e.Value.Bytes)
	switch {
	case e.isNull():
		return nil
	case !e.Const || e.Kind != schema.Text || !charset.IsASCII(e.Value.Bytes):
		b.Refuse("CONVERT_TZ with a zone that is not a constant")
		return nil
	case len(name) == len("+00:00") && (name[0] == '+' || name[0] == '-'):
		micros, ok := scalar.ParseTime(e.Value.Bytes[1:])
		if sign, _ := strconv.Atoi(name[:1] + "1"); ok && 0 <= micros && micros < 13*scalar.Hour {
			return time.FixedZone(name, sign*int(micros/scalar.Second))
		}
	}
	if b.Source == nil {
		b.Refuse("the time zone %.60s, which only the source knows", name)
		return nil
	}
	zone, err := b.Source.Zone(name)
	if err != nil {
		b.Fail(err)
	}
	return zone
}
