package interpreter

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"shim/reconstruct/schema"
)

// call reads the arguments of a function.
func (c *compiler) call(name string) node {
	switch name {
	case "CAST":
		x := c.expression()
		c.expect("AS")
		return c.cast(x, c.typeName())
	case "go_boolean":
		return c.goFunction(boolean)
	case "go_bigint":
		return c.goFunction(exact)
	case "go_ubigint":
		return c.goFunction(unsigned)
	case "go_double":
		return c.goFunction(double)
	case "go_varchar":
		return c.goFunction(varchar)
	case "go_blob":
		return c.goFunction(blob)
	case "unhex":
		data, err := hex.DecodeString(c.text())
		c.require(err == nil)
		return literal(sqlType{kind: blob}, schema.Value{Bytes: slices.Clip(data)})
	case "decode":
		return c.recode(blob, varchar)
	case "encode":
		return c.recode(varchar, blob)
	case "abs":
		return c.signed(c.expression(), func(n int64) int64 { return max(n, -n) })
	case "coalesce":
		return c.coalesce(c.expressions())
	case "nullif":
		return c.nullIf(c.expressions())
	case "create_sort_key":
		var items []ordering
		c.list(func() {
			x := c.expression()
			c.expect(",")
			items = append(items, c.directed(x, c.text()))
		})
		return c.sortKey(items)
	}
	return c.unknown()
}

func (c *compiler) directed(x node, direction string) ordering {
	way, nulls, _ := strings.Cut(direction, " NULLS ")
	c.require((way == "ASC" || way == "DESC") && (nulls == "FIRST" || nulls == "LAST"))
	return ordering{node: x, descending: way == "DESC", nullsLast: nulls == "LAST"}
}

// goFunction follows the convention that engine.Query describes.
func (c *compiler) goFunction(result kind) node {
	c.expect("'query'", ",")
	skipsNulls := c.accept("-")
	index := c.number()
	if skipsNulls {
		index--
	}
	var args []node
	if c.accept(",") {
		args = c.expressions()
	}
	if index < 0 || index >= len(c.funcs) {
		return c.unknown()
	}
	const spareArgs = 4
	t, f := sqlType{kind: result}, c.funcs[index].Compute
	values, scratch := make(schema.Row, len(args), len(args)+spareArgs), make([]byte, 0, 128)
	return c.operation(t, func(row schema.Row) schema.Value {
		for i := range args {
			if values[i] = args[i].eval(row); skipsNulls && values[i].Null {
				return null
			}
		}
		// After a failure, an argument can be a NULL that f does not expect.
		if c.err != nil {
			return null
		}
		switch v, err := f(values, scratch); {
		case err != nil:
			return c.decline()
		case v.Null:
			return null
		case t.inBytes():
			return c.keep(v.Bytes)
		case result == boolean:
			return truth(isTrue(v))
		default:
			return schema.Value{Int: v.Int}
		}
	})
}

func (c *compiler) recode(from, to kind) node {
	x := c.expression()
	c.require(x.kind == from)
	return c.unary(sqlType{kind: to}, x, func(v schema.Value) schema.Value {
		if to == varchar && !utf8.Valid(v.Bytes) {
			return c.decline()
		}
		return v
	})
}

func (c *compiler) coalesce(args []node) node {
	return c.operation(c.unify(args), func(row schema.Row) schema.Value {
		for i := range args {
			if v := args[i].eval(row); !v.Null {
				return v
			}
		}
		return null
	})
}

func (c *compiler) nullIf(args []node) node {
	if len(args) != 2 {
		return c.unknown()
	}
	equal := c.compare("=", args[0], args[1])
	return c.operation(args[0].sqlType, func(row schema.Row) schema.Value {
		if isTrue(equal.eval(row)) {
			return null
		}
		return args[0].eval(row)
	})
}
