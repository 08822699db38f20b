package expr

import (
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
)

// Key returns what DuckDB must group and sort by to group and sort e as the server does.
func (b *Builder) Key(e Expr) Expr {
	switch e = b.Settle(e); {
	case e.spelled:
		return b.decimalKey(e)
	case e.Kind == schema.Text:
		e = b.wellFormed(b.text(e))
		collation := b.collation(e)
		if !e.HasSpellings() {
			return e
		}
		return b.callFunc(binaryResult(0), appending(func(dst, text []byte) ([]byte, error) { return collation.AppendOrder(dst, text), nil }), e)
	case e.Kind == schema.UUID:
		return b.call(binaryResult(0), func(args schema.Row, scratch []byte) (schema.Value, error) {
			return bytesValue(e.AppendKey(scratch, args[0]))
		}, e)
	case e.Kind == schema.JSON:
		return b.jsonSortKey(e)
	case e.Kind == schema.Geometry, e.Kind == schema.Vector:
		return b.Refuse("comparing, grouping or sorting %s", describe(e))
	}
	return e
}

// HasSpellings tells whether values of e can be equal and yet differ in their bytes.
func (e *Expr) HasSpellings() bool {
	return (e.Kind == schema.Text || e.Kind == schema.JSON) && e.Collation != "utf8mb4_0900_bin" && e.Collation != "utf8mb4_nopad_bin"
}

// comparable returns, for the subject of a comparison and all that it is
// compared with, expressions that DuckDB compares as the server would them.
func (b *Builder) comparable(list ...Expr) []Expr {
	present := slices.DeleteFunc(mapped(list, asLiteral), func(e Expr) bool { return e.Kind == 0 })
	if slices.ContainsFunc(list, func(e Expr) bool { return e.isNull() }) {
		b.passOver(list)
	}
	var keys []Expr
	if len(present) >= 2 {
		keys = b.comparableValues(present)
	}
	if keys == nil || list[0].Kind == 0 {
		// Only NULL is left to compare with, so any type will do.
		return mapped(list, nullness)
	}
	return mapped(list, func(e Expr) (key Expr) {
		if e.Kind == 0 {
			return Expr{SQL: "NULL", Const: true, Value: null, Nullable: true}
		}
		key, keys = keys[0], keys[1:]
		return key
	})
}

// nullness is 0, or NULL if e is.
func nullness(e Expr) Expr {
	if e.isNull() {
		return Null()
	}
	return Expr{Type: integerType(false), Nullable: e.Nullable, SQL: "CASE WHEN " + e.SQL + " IS NOT NULL THEN 0::BIGINT END"}
}

func (b *Builder) comparableValues(list []Expr) []Expr {
	for i := range list {
		list[i].scaleless = false
	}
	if slices.ContainsFunc(list, isJSON) {
		list = b.jsonAmongNumbers(list)
	}
	other := slices.IndexFunc(list, func(e Expr) bool { return !e.isString() })
	switch {
	case other < 0:
		return mapped(b.commonText(list), b.Key)
	case list[0].isString() && slices.ContainsFunc(list[1:], func(e Expr) bool { return e.isString() }):
		// The server would compare some pairs as strings and others not.
	case slices.ContainsFunc(list, func(e Expr) bool { return e.isTemporal() }):
		return b.comparableTimes(list)
	case list[other].isNumber():
		return b.comparableNumbers(list)
	default:
		return mapped(list, func(e Expr) Expr { return b.Key(b.sameKind(e, list[other])) })
	}
	b.Refuse("comparing a string with both strings and other values")
	return list
}

// sameKind returns e as a UUID or an address, the kind of model.
func (b *Builder) sameKind(e, model Expr) Expr {
	switch {
	case e.Kind == model.Kind:
		return e
	case e.Kind == schema.Text && e.Const && model.Kind >= schema.UUID:
		return b.call(Expr{Type: model.Type}, func(args schema.Row, _ []byte) (schema.Value, error) {
			v, err := model.Parse(args[0].Bytes, b.Zone)
			if err != nil {
				return null, Unsupported("%.60q as %s", args[0].Bytes, describe(model))
			}
			return v, nil
		}, e)
	}
	return b.Refuse("comparing %s with %s", describe(model), describe(e))
}

func (b *Builder) comparableNumbers(list []Expr) []Expr {
	scale, exactOnly := 0, true
	for _, e := range list {
		if e.Kind == schema.Year || e.Kind == schema.Bit {
			b.checkSpecialInteger(e, list)
		}
		if !e.Const {
			scale = max(scale, e.carried())
			exactOnly = exactOnly && !e.isFloat() && e.Kind != schema.Text && e.Kind != schema.Binary
		}
	}
	bigintColumn := list[0].Column != nil && list[0].Kind == schema.Integer && list[0].Size == 8
	if exact := mapped(list, func(e Expr) Expr { return b.asExact(e, scale, bigintColumn) }); exactOnly &&
		!slices.ContainsFunc(exact, func(e Expr) bool { return !e.isExact() }) {
		return b.comparableExact(exact)
	}
	return b.comparableDoubles(list)
}

// comparableDoubles compares as doubles. A string and an exact number may be compared
// as decimals instead, by flavor and by plan, so it refuses where the two could disagree.
func (b *Builder) comparableDoubles(list []Expr) []Expr {
	doubles := mapped(list, func(e Expr) Expr {
		if e.Kind == schema.Text || e.Kind == schema.Binary {
			return b.parseDouble(e)
		}
		return b.double(e)
	})
	if slices.ContainsFunc(list, func(e Expr) bool { return e.isFloat() && !e.Const }) {
		return doubles
	}
	guarded := slices.Clone(doubles)
	for i, e := range list {
		if e.isString() && e.Members == nil {
			e = b.numberText(e)
		} else if e = b.number(e); e.isFloat() || e.wholeDigits()+e.carried() <= safeDigits {
			continue
		}
		// Against constants, only a tie can come out otherwise.
		others := doubles[:1]
		if i == 0 {
			others = doubles[1:]
		}
		guarded[i] = b.call(doubles[i], func(args schema.Row, _ []byte) (schema.Value, error) {
			x := args[0].Float()
			if !slices.ContainsFunc(others, func(other Expr) bool { return !other.Const || other.Value.Float() == x }) {
				return args[0], nil
			}
			text := args[1].Bytes
			if e.isExact() {
				text = spell(e.decimalOf(args[1]))
			}
			if text, _ = leadingNumber(text); !isShortNumber(text, x) {
				return null, Unsupported("comparing a number of over %d digits with a string or a float", safeDigits)
			}
			return args[0], nil
		}, doubles[i], e)
	}
	return guarded
}

// checkSpecialInteger refuses what the server converts by the rules of a YEAR or BIT column.
func (b *Builder) checkSpecialInteger(special Expr, list []Expr) {
	for _, e := range list {
		n, isInt := e.ConstInt()
		if e.Const && e.Kind == schema.Text && special.Kind == schema.Year {
			year, err := strconv.Atoi(string(e.Value.Bytes))
			n, isInt = int64(year), err == nil && year > 1900
		}
		switch {
		case e.Kind == special.Kind, e.Kind == schema.Integer && (e.Column != nil || e.year || special.Kind == schema.Bit):
		case !isInt, 0 < n && n < 100:
			b.Refuse("comparing %s with %s other than a plain number of its own kind", describe(special), describe(e))
		}
	}
}

// asExact returns e as an exact number if it compares so with numbers of that
// scale, whichever way the server converts it. Otherwise it returns e.
func (b *Builder) asExact(e Expr, scale int, bigintColumn bool) Expr {
	var text []byte
	switch {
	case e.isExact(), e.Kind == schema.Year, e.Kind == schema.Bit, e.Kind == schema.Enum, e.Kind == schema.Set:
		return b.exact(e)
	case !e.Const || e.Value.Null || e.twoFaced:
		return e
	case e.isFloat():
		text = strconv.AppendFloat(nil, e.Value.Float(), 'e', -1, 64)
	case e.isString() && isPlain(e.charsetName()):
		if n, err := strconv.ParseInt(string(e.Value.Bytes), 10, 64); err == nil && (bigintColumn || scale == 0 && max(n, -n) < 1e15) {
			return Int(n)
		}
		if n, err := strconv.ParseUint(string(e.Value.Bytes), 10, 64); err == nil && bigintColumn {
			return Constant(integerType(true), schema.Value{Int: int64(n)})
		}
		text, _ = leadingNumber(e.Value.Bytes)
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !isShortNumber(text, x) {
		return e
	}
	if d := decimal.NewFromFloat(x); wholeDigits(d)+scale <= safeDigits {
		return decimalConstant(d)
	}
	return e
}

func (b *Builder) comparableExact(list []Expr) []Expr {
	whole, scale, spelled := 0, 0, false
	for _, e := range list {
		whole, scale, spelled = max(whole, e.wholeDigits()), max(scale, e.carried()), spelled || e.spelled
	}
	switch {
	case whole+scale >= maxNativeDigits, spelled && allConst(list):
		return mapped(list, b.decimalKey)
	case spelled, slices.ContainsFunc(list, func(e Expr) bool { return e.InBytes() && e.Scale < scale }):
		// Left to itself, DuckDB would round the others to the scale of a wide one.
		return mapped(list, func(e Expr) Expr {
			key := Expr{Type: decimalType(whole+scale+1, scale), Nullable: e.Nullable}
			return key.At(cast(e.SQL, key.duckType()))
		})
	}
	// A constant of the subject's own type lets DuckDB skip parts of a file.
	if subject := list[0]; subject.Kind == schema.Integer && subject.Unsigned && !subject.narrow {
		return mapped(list, func(e Expr) Expr {
			if n, ok := e.ConstInt(); ok && n >= 0 {
				return e.retyped(subject.Type)
			}
			return e
		})
	}
	return list
}

// ColumnValue returns the value in a column's stored form that is equal to just
// the same values as the constant is. It returns false if there is none, or in doubt.
func (b *Builder) ColumnValue(column *schema.Column, e Expr) (schema.Value, bool) {
	if !e.Const || e.Value.Null {
		return null, false
	}
	trial := Builder{Settings: b.Settings}
	v := trial.columnValue(Expr{Type: column.Type, Column: column}, asLiteral(e))
	return v.Value, trial.err == nil && v.Const && !v.Value.Null
}

func (b *Builder) columnValue(column, e Expr) Expr {
	switch column.Kind {
	case schema.Integer, schema.Decimal:
		if n, ok := e.ConstInt(); ok && column.Kind == schema.Integer && (n >= 0 || !column.Unsigned) {
			return e
		}
		if e = b.asExact(e, column.Scale, column.Kind == schema.Integer && column.Size == 8); e.isExact() && e.hidden == 0 {
			if v, err := column.Parse(spell(e.decimalOf(e.Value)), b.Zone); err == nil {
				return Expr{Const: true, Value: v}
			}
		}
	case schema.Text, schema.Binary:
		if e.isString() && e.coercibility == coercible {
			return b.commonText([]Expr{column, e})[1]
		}
	case schema.Enum:
		if members, ok := b.equalMembers(column, []Expr{e}); ok && len(members) == 1 {
			return members[0]
		}
	case schema.Date, schema.DateTime, schema.Time:
		return b.comparableTimes([]Expr{column, e})[1]
	case schema.UUID, schema.INET4, schema.INET6:
		return b.sameKind(e, column)
	}
	return Null()
}
