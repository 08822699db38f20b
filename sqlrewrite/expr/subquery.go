package expr

import (
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
)

// SubqueryKeys returns what to compare for x IN (SELECT y), and for ANY and ALL.
func (b *Builder) SubqueryKeys(x, y Expr) (left, right Expr) {
	const construct = "comparing an unrounded quotient with a subquery's rows"
	if comparesWithinScale(x, y) {
		b.Refuse("comparing a FLOAT(M,D) with a subquery's rows")
	}
	if x.Kind != 0 && y.Kind != 0 && (x.isString() != y.isString() || x.isNumber() != y.isNumber()) {
		// The servers convert one side or the other, by their plan.
		b.Refuse("comparing %s with a subquery's rows of %s", describe(x), describe(y))
	}
	exact := func(e Expr) bool { return e.Kind == schema.Binary || strings.HasSuffix(e.Collation, "_bin") }
	if b.mariaDB() && x.Kind == schema.Text && !x.Const && !exact(x) && exact(y) {
		// It keeps each result for all that are equal to the first under their own collation.
		b.Refuse("looking for text among a subquery's rows under a binary collation that is not its own, where MariaDB mixes up its results; COLLATE it")
	}
	if y.refitted {
		// It rounds the constant for the search that it makes of this, and leaves the operator as it was in the select list.
		b.Refuse("searching a subquery that selects a comparison with a constant of more digits than its column, which MySQL gets wrong; use IF(..., 1, 0)")
	}
	if isJSON(x) || isJSON(y) {
		b.Refuse("comparing JSON with a subquery's rows; use ->> or JSON_VALUE")
	}
	keys := b.comparable(b.settleExactly(x, construct), b.unclipped(b.settleExactly(y, construct)))
	return keys[0], keys[1]
}

// Sought returns x for a search among the values y of a table. Where MariaDB makes a key of those,
// it does not look up a value that their type cannot hold, and so overlooks that one of them is NULL.
func (b *Builder) Sought(x, y Expr, table string) Expr {
	if !b.mariaDB() || !y.Nullable {
		return x
	}
	var unfit string
	switch {
	case y.Kind == schema.Float && x.Kind == schema.Double:
		unfit = "abs(" + x.SQL + ") > 3e38"
	case y.Members != nil, x.Kind != y.Kind && (y.Kind == schema.Year || y.Kind == schema.Bit || y.Kind == schema.Timestamp):
		unfit = x.SQL + " IS NOT NULL"
	case y.isExact() && x.Kind == y.Kind:
		least, most := y.sureRange()
		if x.Kind == schema.Decimal && x.wholeDigits()+min(max(x.Scale-y.Scale, 0), 1) <= y.wholeDigits() && !y.claim.short && !y.Unsigned ||
			x.Kind == schema.Integer && x.digits+y.digits == 0 && x.Unsigned == y.Unsigned && x.Size <= y.Size {
			return x
		}
		unfit = b.Condition(b.Not(b.Between(x, decimalConstant(least), decimalConstant(most))))
	default:
		return x
	}
	return b.Unless(unfit+" AND EXISTS (SELECT 1 FROM "+table+" WHERE "+y.SQL+" IS NULL)", x,
		"looking among a subquery's rows for a value that their type cannot hold, where MariaDB overlooks NULL; filter NULL out")
}

// sureRange returns bounds that the server's type of an exact number certainly holds.
func (e *Expr) sureRange() (least, most decimal.Decimal) {
	switch {
	case e.Kind == schema.Decimal:
		most = decimal.New(1, int32(e.sureDigits())).Sub(decimal.New(1, -int32(e.Scale)))
	case e.digits > 0:
		// A computed integer gets a type by its digits, of which the server may count one less.
		most = decimal.New(1, int32(min(max(e.sureDigits()-1, 2), 9)))
	case e.Unsigned:
		most = decimal.NewFromUint64(math.MaxUint64 >> (64 - 8*e.Size))
	default:
		most = decimal.NewFromInt(math.MaxInt64 >> (64 - 8*e.Size))
	}
	if e.Unsigned {
		return decimal.Zero, most
	}
	return most.Neg(), most
}

func (e *Expr) sureDigits() int {
	if e.claim.short {
		return e.claim.digits
	}
	return e.wholeDigits()
}
