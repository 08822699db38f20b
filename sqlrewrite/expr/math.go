package expr

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strings"

	"shim/reconstruct/schema"
)

// library is a function of the C library, which DuckDB calls as the servers do. template has
// $1 and $2 for the arguments, and defined tells where the function has a value: elsewhere it is NULL.
func library(template string, defined func(x ...float64) bool) builder {
	return func(b *Builder, args []Expr) Expr {
		args = mapped(args, b.CastDouble)
		first := args[0]
		if defined != nil {
			first = b.call(first, func(args schema.Row, _ []byte) (schema.Value, error) {
				if !defined(args[0].Float(), args[len(args)-1].Float()) {
					return null, nil
				}
				return args[0], nil
			}, args...)
		}
		value := first.At(strings.NewReplacer("$1", first.SQL, "$2", args[len(args)-1].SQL).Replace(template))
		return b.mapDouble(value, notFixed, func(x float64) float64 { return x })
	}
}

func positive(x ...float64) bool  { return x[0] > 0 }
func withinOne(x ...float64) bool { return math.Abs(x[0]) <= 1 }

func (b *Builder) log(args []Expr) Expr {
	if len(args) == 1 {
		return library("ln($1)", positive)(b, args)
	}
	return b.Divide(b.log(args[1:]), b.log(args[:1]))
}

func (b *Builder) log2(args []Expr) Expr {
	if b.mariaDB() {
		return b.Divide(b.log(args), Double(math.Ln2))
	}
	return library("log2($1)", positive)(b, args)
}

func (b *Builder) atan(args []Expr) Expr {
	if len(args) == 1 {
		return library("atan($1)", nil)(b, args)
	}
	return library("atan2($1, $2)", nil)(b, args)
}

// scaled is DEGREES or RADIANS.
func scaled(factor float64) builder {
	return func(b *Builder, args []Expr) Expr {
		return b.mapDouble(args[0], notFixed, func(x float64) float64 { return float64(x*factor) + 0 })
	}
}

func (b *Builder) pi([]Expr) Expr {
	return Constant(doubleResult(6).Type, schema.FloatValue(math.Pi))
}

func (b *Builder) bitCount(args []Expr) Expr {
	return b.call(integerResult(2), func(args schema.Row, _ []byte) (schema.Value, error) {
		return intValue(bits.OnesCount64(uint64(args[0].Int)))
	}, b.Bitwise("|", args[0], Int(0)))
}

// format is FORMAT, which groups thousands as en_US does.
func (b *Builder) format(args []Expr) Expr {
	places, ok := args[1].ConstInt()
	if !ok || places > 22 || !args[0].isExact() {
		return b.Refuse("FORMAT other than of an integer or a DECIMAL, to a constant number of places up to 22")
	}
	e := b.round(b.number(args[0]), int(max(places, 0)), halfAway)
	result := b.connectionText(2*int64(displayWidth(e)), coercible)
	result.ascii = !b.mariaDB()
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		text := spell(e.decimalOf(args[0]))
		whole, _, _ := bytes.Cut(text, []byte{'.'})
		for at := len(whole) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
			text = slices.Insert(text, at, ',')
		}
		return bytesValue(text)
	}, e)
}
