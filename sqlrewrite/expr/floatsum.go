package expr

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"

	"shim/reconstruct/schema"
)

// total is what an aggregate of floats has made of so many values.
type total struct{ sum, count float64 }

// overFloats adds up a group's values in the order in which the server reads them, since floats added in another
// order give another sum. way names add: aggregates with the same share its work, and differ only in finish.
func (b *Builder) overFloats(way string, e Expr, rows Rows, add func(list []byte) (total, error), scale int, finish func(total) (schema.Value, error)) Expr {
	// No value is NaN, so that can stand for NULL in a list.
	values := "coalesce(" + b.double(e).SQL + ", 'NaN'::DOUBLE)"
	var lists []Expr
	number, numbered := rows.Number()
	if ordinal, natural := rows.Order(); numbered && !rows.Streamed() {
		// DuckDB takes far longer to sort each group's list, and memory for each.
		lists = []Expr{{SQL: rows.Reduce("list", values)}, {SQL: rows.Reduce("list", number.SQL)}}
	} else if natural {
		lists = []Expr{{SQL: rows.Reduce("list", values+" ORDER BY "+ordinal)}}
	} else {
		lists = []Expr{{SQL: rows.Reduce("list", values)}}
	}
	added := b.callShared(way, binaryResult(0), func(args schema.Row, scratch []byte) (schema.Value, error) {
		list := args[0].Bytes
		if len(args) > 1 {
			list = inOrder(list, args[1].Bytes, number.Unsigned)
		}
		t, err := add(list)
		for _, x := range [...]float64{t.sum, t.count} {
			scratch = binary.NativeEndian.AppendUint64(scratch, math.Float64bits(x))
		}
		return schema.Value{Bytes: scratch, Null: t.count == 0}, err
	}, lists...)
	return b.call(doubleResult(scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		return finish(total{sum: floatAt(args[0].Bytes), count: floatAt(args[0].Bytes[8:])})
	}, added)
}

// inOrder returns a list's elements in the order of another's integers.
// Each thread has added a stretch that is in order already, so it merges those.
func inOrder(values, numbers []byte, unsigned bool) []byte {
	var sign uint64
	if !unsigned {
		sign = 1 << 63
	}
	number := func(at int) uint64 { return binary.NativeEndian.Uint64(numbers[at:]) ^ sign }
	stretchEnd := func(at int) int {
		for at += 8; at < len(numbers) && number(at-8) <= number(at); {
			at += 8
		}
		return min(at, len(numbers))
	}
	for stretchEnd(0) < len(numbers) {
		mergedValues, mergedNumbers := make([]byte, len(values)), make([]byte, len(numbers))
		for to := 0; to < len(numbers); {
			left, middle := to, stretchEnd(to)
			for right, end := middle, stretchEnd(middle); to < end; to += 8 {
				from := right
				if right == end || left < middle && number(left) <= number(right) {
					from, left = left, left+8
				} else {
					right += 8
				}
				*(*[8]byte)(mergedValues[to:]), *(*[8]byte)(mergedNumbers[to:]) = [8]byte(values[from:]), [8]byte(numbers[from:])
			}
		}
		values, numbers = mergedValues, mergedNumbers
	}
	return values
}

func floatAt(list []byte) float64 { return math.Float64frombits(binary.NativeEndian.Uint64(list)) }

func floatsOf(list []byte) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for ; len(list) > 0; list = list[8:] {
			if x := floatAt(list); !math.IsNaN(x) && !yield(x) {
				return
			}
		}
	}
}

func (b *Builder) floatSum(e Expr, average bool, rows Rows) Expr {
	_, natural := rows.Order()
	scale, signed := e.floatScale(), !b.mariaDB() && !rows.Streamed()
	if average {
		scale += b.DivPrecisionIncrement
	}
	return b.overFloats("sum", e, rows, func(list []byte) (t total, _ error) {
		if !natural && !addsExactly(list) {
			return t, Unsupported("a sum of floats that depends on the order in which the source's plan reads them")
		}
		negative := signed
		for x := range floatsOf(list) {
			t.sum, t.count, negative = t.sum+x, t.count+1, negative && math.Signbit(x)
		}
		if negative && t.sum == 0 && t.count > 0 {
			return t, Unsupported("a sum of nothing but -0, whose sign MySQL keeps by its plan")
		}
		return t, nil
	}, scale, func(t total) (schema.Value, error) {
		if average {
			t.sum /= t.count
		}
		return floatValue(t.sum)
	})
}

// addsExactly tells whether every partial sum, in any order, fits a double.
func addsExactly(list []byte) bool {
	const mantissaBits = 53
	total, lowest, count := 0.0, math.MaxInt32, 0
	for x := range floatsOf(list) {
		count++
		if fraction, exponent := math.Frexp(math.Abs(x)); x != 0 {
			lowest = min(lowest, exponent-mantissaBits+bits.TrailingZeros64(uint64(fraction*(1<<mantissaBits))))
			total += math.Abs(x)
		}
	}
	return count <= 2 || total < math.Ldexp(1, lowest+mantissaBits-1)
}

func variance(sample, root bool) aggregate {
	return func(b *Builder, args []Expr, distinct bool, rows Rows) Expr {
		if distinct {
			return b.Refuse("a variance or standard deviation of DISTINCT values")
		}
		return b.welford(args[0], sample, root, rows)
	}
}

// welford follows that recurrence, as both servers do.
func (b *Builder) welford(e Expr, sample, root bool, rows Rows) Expr {
	if _, natural := rows.Order(); !natural || !e.isExact() && !e.isFloat() {
		return b.Refuse("a variance or standard deviation other than of numbers, in a plain grouping of one table")
	}
	scale := notFixed
	if b.mariaDB() {
		scale = e.floatScale() + b.DivPrecisionIncrement
	}
	return b.overFloats("squares", e, rows, func(list []byte) (squares total, _ error) {
		var mean float64
		for x := range floatsOf(list) {
			squares.count++
			distance := x - mean
			mean += distance / squares.count
			squares.sum += float64(distance * (x - mean)) // the conversion forbids a fused multiply-add
		}
		return squares, nil
	}, scale, func(squares total) (schema.Value, error) {
		if sample {
			squares.count--
		}
		switch {
		case squares.count == 0:
			return null, nil
		case root:
			return floatValue(math.Sqrt(squares.sum / squares.count))
		}
		return floatValue(squares.sum / squares.count)
	})
}
