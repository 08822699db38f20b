package expr

import (
	"slices"
	"strings"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// Before it compares a column with a constant, MySQL may fit the constant to the column's type. If it does not, it compares
// a string with a TIME as text, and with a BIGINT as a double. Its plan can decide which, so this file refuses where it shows.

// fittedTimes returns the operands of a comparison of dates or times.
func (b *Builder) fittedTimes(list []Expr) []Expr {
	if b.mariaDB() {
		return list
	}
	texts := slices.DeleteFunc(slices.Clone(list), func(e Expr) bool { return !areTextConstants([]Expr{e}) })
	return mapped(list, func(e Expr) Expr {
		finer := func(text Expr) bool { return b.duration(text).Value.Int%tick(e) != 0 }
		switch {
		case e.Kind == schema.Time && e.Column == nil && len(texts) > 0:
			return b.alikeAsText(e, texts)
		case e.Kind == schema.Time && slices.ContainsFunc(texts, finer):
			b.Refuse("comparing a TIME column with a string that has more digits, which MySQL may round; write TIME '...'")
		case e.Kind == schema.Timestamp && len(list) == 2 && slices.ContainsFunc(list, b.isBeforeTimestamps):
			return b.checked(e, isNotZero,
				"comparing a zero TIMESTAMP with a time before 1970-01-01 00:00:01 UTC, which MySQL may take for earlier still; compare it with a later time")
		}
		return e
	})
}

func isFinerConstant(e, column Expr) bool {
	return e.Const && e.isNumber() && column.isExact() && column.Column != nil && e.floatScale() > column.Scale
}

func isNotZero(v schema.Value) bool { return v.Int != 0 }

// chosen returns the result of a choice. MySQL takes a zero TIMESTAMP from one for NULL, or keeps it, by what is done with it.
func (b *Builder) chosen(e Expr, branches []Expr) Expr {
	if b.mariaDB() || !e.HasDate() || !slices.ContainsFunc(branches, func(e Expr) bool { return e.Kind == schema.Timestamp }) {
		return e
	}
	return b.checked(e, isNotZero, "a zero TIMESTAMP that comes from IF, CASE or COALESCE, which MySQL may take for NULL; filter it out")
}

// tick is the least step of a TIME, in microseconds.
func tick(e Expr) int64 { return scalar.Pow10(maxFraction - e.Scale) }

// alikeAsText returns a TIME, unless its text compares with one of some strings otherwise than it does.
// It may be a derived table's column, so rounding the string must change nothing either.
func (b *Builder) alikeAsText(e Expr, texts []Expr) Expr {
	var differs []string
	for _, text := range texts {
		keys, time := b.comparable(b.text(e), text), b.duration(text)
		for _, op := range [...]string{" < ", " > "} {
			differs = append(differs, "("+keys[0].SQL+op+keys[1].SQL+") <> ("+e.SQL+op+time.SQL+")")
		}
		if time.Value.Int%tick(e) != 0 {
			differs = append(differs, "abs("+e.SQL+" - "+time.SQL+") < "+Int(tick(e)).SQL)
		}
	}
	return b.Unless("("+strings.Join(differs, " OR ")+")", e, "comparing a TIME with a string here, which MySQL may do as text; write TIME '...'")
}

func (b *Builder) isBeforeTimestamps(e Expr) bool {
	if !e.Const {
		return false
	}
	packed := b.dateTime(e).Value.Int
	return packed != 0 && scalar.Unpack(packed).In(b.Zone).Unix() < 1
}

// listed returns the subject and the items of IN or BETWEEN. MySQL fits the items only if all are strings, or none.
func (b *Builder) listed(subject Expr, items ...Expr) []Expr {
	list := slices.Concat([]Expr{subject}, items)
	if b.mariaDB() || areTextConstants(items) {
		return list
	}
	has := func(is func(*Expr) bool) bool { return slices.ContainsFunc(items, func(e Expr) bool { return is(&e) }) }
	switch {
	case subject.HasDate() && has((*Expr).isNumber) && has((*Expr).isNull):
		b.Refuse("comparing a date with both a number and NULL; write DATE '...'")
	case subject.Kind == schema.Time && has((*Expr).isString):
		b.Refuse("comparing a TIME with both a string and another kind of value; write TIME '...'")
	}
	return mapped(list, unfitted)
}

// cased returns the subject and the values of a CASE.
func (b *Builder) cased(subject Expr, values []Expr) []Expr {
	switch {
	case b.mariaDB():
	case subject.isString() && slices.ContainsFunc(values, func(e Expr) bool { return e.isTemporal() }):
		b.Refuse("CASE of a string among dates or times, which MySQL compares as text; write WHEN x = y")
	case subject.Kind == schema.Integer:
		subject = unfitted(subject)
	default:
		return b.listed(subject, values...)
	}
	return slices.Concat([]Expr{subject}, values)
}

// unfitted returns a column as a value that no constant is fitted to.
func unfitted(e Expr) Expr {
	if e.Kind == schema.Time || e.Kind == schema.Integer && e.Size == 8 {
		e.Column = nil
	}
	return e
}
