package expr

import (
	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// Distance returns an ORDER BY value and a frame's distance in one type, for RANGE. Of a date, unit is that of an INTERVAL.
func (b *Builder) Distance(key, distance Expr, unit string) (_, _ Expr) {
	switch {
	case unit == "" && key.isExact() && distance.isExact() && distance.Const:
		wide := Expr{Type: decimalType(maxNativeDigits, key.Scale)}
		if distance.Scale <= key.Scale && !key.spelled && key.Precision < maxNativeDigits {
			return wide.At(cast(key.SQL, wide.duckType())), wide.At(cast(distance.SQL, wide.duckType()))
		}
	case unit != "" && key.HasDate() && key.Kind != schema.Timestamp:
		if count, length, _ := b.amount(distance, unit); length.months == 0 && count.Const && count.Value.Int < 1e18/length.micros {
			key = b.checked(key, func(v schema.Value) bool {
				c := scalar.Unpack(v.Int)
				return isReal(c) && c.Year > 1000 && c.Year < 9000
			}, "a RANGE frame over a date that is not in the calendar, or near its ends")
			return b.elapsed(key), Int(count.Value.Int * length.micros)
		}
	}
	return b.Refuse("a RANGE frame by distance, other than over exact numbers, or over dates by days or less"), Null()
}

// Neighbours returns the value and the default of LAG or LEAD in one type.
func (b *Builder) Neighbours(value, otherwise Expr) (_, _ Expr) {
	both := b.Unify([]Expr{value, otherwise})
	both[0].scaleless = value.scaleless && otherwise.Kind == 0
	return both[0], both[1]
}

// Share is the value of PERCENT_RANK or CUME_DIST, of which MariaDB shows ten places.
func (b *Builder) Share(sql string) Expr {
	if b.mariaDB() {
		return doubleResult(10).At(sql)
	}
	return doubleResult(notFixed).At(sql)
}

// RowNumber is the value of a function that numbers rows, which is unsigned on MySQL. It has
// no cast, so that DuckDB can see a filter on it, and keep the first rows without sorting them all.
func (b *Builder) RowNumber(sql string) Expr {
	return Expr{Type: integerType(!b.mariaDB()), SQL: sql, narrow: true, digits: schema.MaxCompactDigits}.claiming(anyInteger())
}

// WindowKey returns an item of a window's PARTITION BY or ORDER BY, which may pass through a temporary table.
func (b *Builder) WindowKey(e Expr) Expr {
	if e.isFloat() && e.Fixed && e.Column == nil {
		e = b.checked(e, func(v schema.Value) bool { return roundedTo(v.Float(), e.Scale) == v.Float() },
			"a window over a float with more digits than its scale")
	}
	return b.storable(b.Settle(e))
}
