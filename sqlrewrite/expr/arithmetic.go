package expr

import (
	"math"

	"github.com/shopspring/decimal"

	"shim/reconstruct/schema"
)

// Arithmetic applies +, - or *.
func (b *Builder) Arithmetic(op string, x, y Expr) Expr {
	x, y, marked := b.paramOperands(x, y)
	e := b.arithmetic(op, b.number(x), b.number(y))
	e.param, e.counted = marked, true
	return b.withOperatorClaim(e, op, x, y)
}

func (b *Builder) arithmetic(op string, x, y Expr) Expr {
	exact, float := decimal.Decimal.Add, func(p, q float64) float64 { return p + q }
	whole := max(x.wholeDigits(), y.wholeDigits()) + 1
	scale, carried := max(x.Scale, y.Scale), max(x.carried(), y.carried())
	switch op {
	case "-":
		exact, float = decimal.Decimal.Sub, func(p, q float64) float64 { return p - q }
	case "*":
		exact, float = decimal.Decimal.Mul, func(p, q float64) float64 { return p * q }
		whole, scale, carried = x.wholeDigits()+y.wholeDigits(), x.Scale+y.Scale, x.carried()+y.carried()
	}
	switch {
	case x.isFloat() || y.isFloat():
		return b.call(doubleResult(max(x.floatScale(), y.floatScale())), func(args schema.Row, _ []byte) (schema.Value, error) {
			return floatValue(float(args[0].Float(), args[1].Float()))
		}, b.double(x), b.double(y))
	case x.Kind == schema.Integer && y.Kind == schema.Integer:
		unsigned := (x.Unsigned || y.Unsigned) && (op != "-" || !b.SignedSubtraction)
		return b.integerOperation(op, x, y, Expr{Type: integerType(unsigned), digits: min(whole, 20)}, exact)
	}
	result := b.spelledDecimal(whole, scale, carried)
	if x.spelled || y.spelled || x.Const && y.Const || whole+scale > maxNativeDigits {
		return b.withHeldOperation(native(b.decimalOperation(x, y, result, func(p, q decimal.Decimal) (schema.Value, error) {
			if op == "*" && heldDigits(p)+heldDigits(q) > mostHeldDigits {
				return null, errTooManyDigits()
			}
			return decimalValue(exact(p, q))
		})), op, x, y, exact)
	}
	// DuckDB computes in the wider operand's type, which must hold the result.
	result.spelled, result.Nullable = false, anyNullable(x, y)
	widen := func(e Expr) string { return cast(e.SQL, nativeDecimal(result.Precision, e.Scale)) }
	return b.withHeldOperation(result.At(cast(widen(x)+" "+op+" "+widen(y), result.duckType())), op, x, y, exact)
}

// integerOperation is native, and fails as the server does if the result is out of range.
func (b *Builder) integerOperation(op string, x, y, result Expr, exact func(p, q decimal.Decimal) decimal.Decimal) Expr {
	divides := op == "//" || op == "%"
	if x.Const && y.Const || divides && b.Strict {
		return b.decimalOperation(x, y, result, func(p, q decimal.Decimal) (schema.Value, error) {
			if divides && q.IsZero() {
				return null, nil
			}
			return integerValue(exact(p, q), result.Unsigned)
		})
	}
	left, right := x.SQL, y.SQL
	if x.Unsigned || y.Unsigned {
		left, right = cast(left, "HUGEINT"), cast(right, "HUGEINT")
	}
	if divides {
		right = "nullif(" + right + ", 0)"
	}
	result.Nullable = divides || anyNullable(x, y)
	return result.At(cast(left+" "+op+" "+right, result.duckType()))
}

func (b *Builder) decimalOperation(x, y, result Expr, f func(p, q decimal.Decimal) (schema.Value, error)) Expr {
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		return f(x.decimalOf(args[0]), y.decimalOf(args[1]))
	}, x, y)
}

// Divide applies /.
func (b *Builder) Divide(x, y Expr) Expr {
	return b.withOperatorClaim(b.divide(b.number(x), b.number(y)), "/", x, y)
}

func (b *Builder) divide(x, y Expr) Expr {
	increment := b.DivPrecisionIncrement
	if x.isFloat() || y.isFloat() {
		return b.floatDivision(x, y, max(x.floatScale(), y.floatScale())+increment, func(p, q float64) float64 { return p / q })
	}
	scale, operands := x.Scale+increment, [2]Expr{x, y}
	x, y = b.forDivision(x), b.forDivision(y)
	result := b.spelledDecimal(x.wholeDigits()+y.carried(), scale, max(scale+1, quotientScale(x.carried(), y.carried(), increment)))
	e := b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		dividend, dividendIsSmall := x.smallOf(args[0])
		if divisor, ok := y.smallOf(args[1]); ok && dividendIsSmall {
			if q, ok := dividend.quotient(divisor, increment); ok {
				return bytesValue(q.append(scratch))
			}
		}
		divisor := y.decimalOf(args[1])
		if divisor.IsZero() {
			return null, nil
		}
		return decimalValue(quotient(x.decimalOf(args[0]), divisor, increment))
	}, x, y)
	if b.mariaDB() && scale >= 9 && (scale%9 == 0 || operands[0].ragged || operands[1].ragged) {
		e = b.call(e, func(args schema.Row, _ []byte) (schema.Value, error) {
			if result.decimalOf(args[0]).Round(int32(scale)).IsZero() && x.decimalOf(args[1]).Sign()*y.decimalOf(args[2]).Sign() < 0 {
				return null, Unsupported("a negative quotient that rounds to zero at %d places, which MariaDB prints as -0", scale)
			}
			return args[0], nil
		}, e, x, y)
	}
	if (x.ragged || y.ragged) && scale >= 9 {
		e = b.raggedQuotient(e, x, y)
	}
	e.operands = &operands
	return e
}

func (b *Builder) floatDivision(x, y Expr, scale int, f func(p, q float64) float64) Expr {
	result := doubleResult(scale)
	result.Precision = 0 // the servers' bound is too low, and storable refuses it
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		if args[1].Float() == 0 {
			return null, nil
		}
		return floatValue(f(args[0].Float(), args[1].Float()))
	}, b.double(x), b.double(y))
}

func wholeQuotient(p, q decimal.Decimal) decimal.Decimal {
	whole, _ := p.QuoRem(q, 0)
	return whole
}

// IntegerDivide applies DIV.
func (b *Builder) IntegerDivide(x, y Expr) Expr {
	return b.withOperatorClaim(b.integerDivide(x, y), "DIV", x, y)
}

func (b *Builder) integerDivide(x, y Expr) Expr {
	if !x.isNumber() && !x.isNull() || !y.isNumber() && !y.isNull() {
		return b.Refuse("DIV of %s and %s", describe(x), describe(y))
	}
	unsigned := func(e Expr) bool { return e.Unsigned || e.Kind == schema.Year || e.Kind == schema.Bit }
	result := Expr{Type: integerType(unsigned(x) || unsigned(y)), digits: 20}
	x, y = b.exact(x), b.exact(y)
	if x.Kind == schema.Integer && y.Kind == schema.Integer {
		result.digits = x.wholeDigits()
		return b.integerOperation("//", x, y, result, wholeQuotient)
	}
	return b.decimalOperation(x, y, result, func(p, q decimal.Decimal) (schema.Value, error) {
		if q.IsZero() {
			return null, nil
		}
		if result.Unsigned && p.Sign()*q.Sign() < 0 {
			return null, errIntegerRange()
		}
		return integerValue(wholeQuotient(p, q), result.Unsigned)
	})
}

// Modulo applies %.
func (b *Builder) Modulo(x, y Expr) Expr {
	x, y, marked := b.paramOperands(x, y)
	if marked {
		return b.refuseParam()
	}
	return b.withOperatorClaim(b.modulo(b.number(x), b.number(y)), "%", x, y)
}

func (b *Builder) modulo(x, y Expr) Expr {
	switch {
	case x.isFloat() || y.isFloat():
		return b.floatDivision(x, y, max(x.floatScale(), y.floatScale()), math.Mod)
	case x.Kind == schema.Integer && y.Kind == schema.Integer:
		return b.integerOperation("%", x, y, Expr{Type: integerType(x.Unsigned), digits: x.wholeDigits()}, decimal.Decimal.Mod)
	}
	result := b.spelledDecimal(x.wholeDigits(), max(x.Scale, y.Scale), max(x.carried(), y.carried())).holdingAs(x, y)
	result.ragged, result.bareZero = true, true
	return native(b.decimalOperation(x, y, result, func(p, q decimal.Decimal) (schema.Value, error) {
		if q.IsZero() {
			return null, nil
		}
		if b.mariaDB() && p.IsNegative() && p.Mod(q).IsZero() {
			return null, Unsupported("a negative DECIMAL that leaves no remainder, for which MariaDB gives -0; take its ABS first")
		}
		return decimalValue(p.Mod(q).Round(int32(max(scaleOf(p), scaleOf(q)))))
	}))
}

// Negate applies unary minus.
func (b *Builder) Negate(e Expr) Expr {
	c := b.claimOf(e)
	c.signless, c.positive = false, false
	return b.negate(b.number(e)).claiming(c)
}

func (b *Builder) negate(e Expr) Expr {
	if e.Kind == schema.Integer && e.Const && !e.Value.Null {
		if e.Value.Int < 0 && b.hasParams {
			return b.Refuse("minus before a negative constant in a statement with parameters, which decide its type")
		}
		negated := e.decimalOf(e.Value).Neg()
		if v, err := integerValue(negated, false); err == nil && e.Value.Int >= 0 || v.Int == math.MinInt64 {
			return IntLiteral(v.Int, false)
		}
		return decimalConstant(negated)
	}
	return b.changeSign(e, false, "-", decimal.Decimal.Neg, func(x float64) float64 { return -x })
}

func (b *Builder) abs(args []Expr) Expr {
	e := b.number(args[0])
	return b.changeSign(e, e.Unsigned, "abs", decimal.Decimal.Abs, math.Abs)
}

func (b *Builder) changeSign(e Expr, unsigned bool, function string,
	exact func(decimal.Decimal) decimal.Decimal, float func(float64) float64,
) Expr {
	switch {
	case e.isFloat():
		return b.mapDouble(e, e.floatScale(), float)
	case e.Kind == schema.Integer:
		result := Expr{Type: integerType(unsigned), digits: e.wholeDigits(), Nullable: e.Nullable}
		if !e.Const {
			return result.At(cast(function+"("+cast(e.SQL, "HUGEINT")+")", result.duckType()))
		}
		return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
			return integerValue(exact(e.decimalOf(args[0])), unsigned)
		}, e)
	case e.spelled || e.Const:
		result := b.spelledDecimal(e.wholeDigits(), e.Scale, e.hidden).holdingAs(e)
		return native(b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
			return decimalValue(exact(e.decimalOf(args[0])))
		}, e))
	}
	e.Unsigned = false
	return e.At(function + "(" + e.SQL + ")")
}

func (b *Builder) mapDouble(e Expr, scale int, f func(float64) float64) Expr {
	return b.call(doubleResult(scale), func(args schema.Row, _ []byte) (schema.Value, error) {
		return floatValue(f(args[0].Float()))
	}, b.double(e))
}

// Bitwise applies &, |, ^, << or >> to 64 unsigned bits.
func (b *Builder) Bitwise(op string, x, y Expr) Expr {
	for _, e := range []Expr{x, y} {
		if e.Kind != schema.Integer && e.Kind != schema.Bit && e.Kind != schema.Set && !e.isNull() {
			return b.Refuse("a bit operation on %s", describe(e))
		}
	}
	f := map[string]func(p, q uint64) uint64{
		"&":  func(p, q uint64) uint64 { return p & q },
		"|":  func(p, q uint64) uint64 { return p | q },
		"^":  func(p, q uint64) uint64 { return p ^ q },
		"<<": func(p, q uint64) uint64 { return p << q },
		">>": func(p, q uint64) uint64 { return p >> q },
	}[op]
	return b.call(Expr{Type: integerType(true)}.claiming(anyInteger()), func(args schema.Row, _ []byte) (schema.Value, error) {
		return intValue(int64(f(uint64(args[0].Int), uint64(args[1].Int))))
	}, x, y)
}
