package expr

import (
	"slices"

	"shim/reconstruct/schema"
)

// quirks are what the servers know of a value beside its type, and that shows only in some of its uses.
type quirks struct {
	// scaleless marks a string that on MariaDB makes a float with no digits after the point.
	scaleless bool
	// picked marks the MIN or MAX of an ENUM or a SET, which as a number is sometimes its position.
	picked bool
	// twoTexted marks a choice among numbers whose text on MySQL is that of the branch it took. branchText, if set, makes that.
	twoTexted  bool
	branchText func() Expr
	// collated marks a result that its own collation decides, and that on MySQL has that collation even if it is a number.
	collated bool
	// refitted marks a condition in which MySQL may round a constant to a column's scale.
	refitted bool
	// borrowed marks a string that leaves the server's buffer in another character set than its own.
	borrowed bool
	// cuts has a switch for each part of a string that can be longer than the server
	// expects. They are set once the string is known to go into a temporary table or a sort.
	cuts []*bool
}

// madeOf returns a string with the quirks that it has from its parts.
func (e Expr) madeOf(parts ...Expr) Expr {
	if !e.isString() {
		return e
	}
	for _, part := range parts {
		for _, cut := range part.cuts {
			if !slices.Contains(e.cuts, cut) {
				e.cuts = append(slices.Clip(e.cuts), cut)
			}
		}
	}
	return e
}

// lends tells whether a string function of this argument leaves the server's buffer in another character set than that of result.
func (e *Expr) lends(result Expr) bool {
	return e.borrowed || e.Kind != 0 && e.Kind != schema.JSON && !e.isString() || e.isString() && !e.Const && e.Charset != result.Charset
}

// withCallQuirks returns the result of a function with the quirks that its name and its first argument give it.
func (b *Builder) withCallQuirks(e Expr, name string, args []Expr) Expr {
	if !e.isString() || len(args) == 0 {
		return e
	}
	switch name {
	case "date_format", "from_unixtime", "monthname", "time_format":
		e.scaleless = b.mariaDB()
	case "hex", "unhex":
		e.scaleless, e.borrowed = b.mariaDB(), args[0].lends(e)
	case "concat", "concat_ws":
		if e.borrowed = b.joinsInOtherCharset(e, args, name == "concat_ws"); e.borrowed {
			b.Recodings++
		}
	case "if", "elt":
		e.borrowed = slices.ContainsFunc(args[1:], func(arg Expr) bool { return arg.lends(e) })
	default:
		e.borrowed = e.borrowed || args[0].lends(e)
	}
	return e
}

// joinsInOtherCharset tells whether the last part that the server reads into its buffer can be in another character set.
func (b *Builder) joinsInOtherCharset(result Expr, parts []Expr, skipsNulls bool) bool {
	if b.mariaDB() && !skipsNulls {
		return false
	}
	for _, part := range slices.Backward(parts) {
		if part.isString() && part.lends(result) {
			return true
		}
		if part.Kind == schema.Text && part.Column != nil && !skipsNulls {
			return false
		}
	}
	return false
}

// uncut returns a string, but refuses one that does not fit if it turns out to be stored.
func (b *Builder) uncut(e Expr, fits func(text []byte) bool, construct string) Expr {
	if e.Const && !fits(e.Value.Bytes) {
		// Only when the query runs is all of the statement known.
		e = e.At(e.SQL)
	}
	stored := new(bool)
	e = b.checked(e, func(v schema.Value) bool { return !*stored || fits(v.Bytes) }, construct)
	e.cuts = append(slices.Clip(e.cuts), stored)
	return e
}
