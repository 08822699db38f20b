package sqlrewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/sqlrewrite/expr"
)

// grouping is a GROUP BY of the DuckDB SQL. It is a table of its own, with a
// column for each key and each aggregate that the enclosing block asks for.
type grouping struct {
	// streams tells that the server gets the rows group by group.
	streams bool
	alias   string
	rows    rowOrder
	keys    []groupKey
	slots   []slot
	// rollup is WITH ROLLUP.
	rollup bool
	// anyValue is set inside ANY_VALUE().
	anyValue bool
	// dependent has the columns that are known to hold one value in each group.
	dependent map[*column]bool
}

// groupKey is an item of GROUP BY.
type groupKey struct {
	value expr.Expr
	// column is set if the key merely names one; otherwise text and trail identify its expression.
	column *column
	node   ast.ExprNode
	text   string
	trail  []mention
	desc   bool
	// weighed tells that rows are grouped by their collation's weights and not their bytes.
	weighed bool
	result  expr.Expr
}

// slot is an aggregate. With by, it picks args from the row where by is least.
type slot struct {
	function, args, by string
	byUnsigned         bool
}

func (g *grouping) add(s slot) string {
	at := slices.Index(g.slots, s)
	if at < 0 {
		at, g.slots = len(g.slots), append(g.slots, s)
	}
	return g.alias + ".a" + strconv.Itoa(at)
}

func (g *grouping) Reduce(function, args string) string {
	return g.add(slot{function: function, args: args})
}
func (g *grouping) Order() (string, bool) { return g.rows.ordinal(), g.rows.natural }
func (g *grouping) Tabled() bool          { return len(g.keys) > 0 && !g.streams }
func (g *grouping) Streamed() bool        { return len(g.keys) == 0 }

func (g *grouping) Pick(value, by string) string {
	number, ok := g.Number()
	return g.add(slot{function: "arg_min_null", args: value, by: by, byUnsigned: ok && number.Unsigned && by == number.SQL})
}

func (g *grouping) Number() (expr.Sort, bool) {
	if sorts := g.rows.sorts; g.rows.natural && len(sorts) == 1 && !sorts[0].Desc {
		return sorts[0], sorts[0].Integer
	}
	return expr.Sort{}, false
}

func (g *grouping) keyName(i int) string { return g.alias + ".k" + strconv.Itoa(i) }

// rolledUp returns SQL that is 1 in a row that sums over a key.
func (g *grouping) rolledUp(i int) string { return g.alias + ".g" + strconv.Itoa(i) }

// rollsUp tells whether that very node is a key that turns NULL in the rows that sum over it.
func (g *grouping) rollsUp(node ast.ExprNode) bool {
	return g.rollup && slices.ContainsFunc(g.keys, func(key groupKey) bool { return key.node == node })
}

// addKey returns the key's value in a group.
func (p *planner) addKey(g *grouping, key groupKey) expr.Expr {
	i := len(g.keys)
	key.value = p.Grouped(key.value)
	p.Key(key.value) // refuses what cannot be grouped
	key.result = key.value.At(g.keyName(i))
	if key.weighed = key.value.HasSpellings() && !g.dependent[key.column]; key.weighed {
		key.result = p.groupSpelling(g, i, key.value)
	}
	if g.rollup {
		if key.result.Members != nil {
			key.result = p.Unify([]expr.Expr{key.result})[0]
		}
		key.result.Nullable = true
	}
	g.keys = append(g.keys, key)
	return key.result
}

// addSortedKey is addKey where the server forms groups by a sort.
func (p *planner) addSortedKey(g *grouping, key groupKey) {
	i, raw := len(g.keys), key.value
	key.value = p.SortedToGroup(raw)
	if rounded := p.addKey(g, key); p.mariaDB() && raw.HidesDigits() {
		differ := g.Reduce("min", raw.SQL) + " <> " + g.Reduce("max", raw.SQL)
		g.keys[i].result = p.Unless(rounded.SQL+" IS NOT NULL AND "+differ, rounded,
			"grouping by quotients that differ only in the digits that they do not show, which MariaDB tells apart by its plan; ROUND them first")
	}
}

// groupSpelling returns the spelling that stands for a group of equal strings.
func (p *planner) groupSpelling(g *grouping, i int, value expr.Expr) expr.Expr {
	// NULL is a group of its own.
	nullable := value.Nullable
	value.Nullable = false
	spelling := p.Representative(value, g)
	if spelling.Nullable = nullable; g.rollup {
		return spelling.At("CASE WHEN " + g.rolledUp(i) + " = 0 THEN " + spelling.SQL + " END")
	}
	return spelling
}

// firstSeenOrder is the order of a temporary table that the groups are written to, where that is known.
func (g *grouping) firstSeenOrder() rowOrder {
	if g.rows.natural {
		return rowOrder{sorts: []expr.Sort{{SQL: g.Reduce("min", g.rows.ordinal())}}, natural: true}
	}
	return g.anyOrder()
}

// anyOrder is the cheapest order that has no ties.
func (g *grouping) anyOrder() (order rowOrder) {
	for i := range g.keys {
		if g.rollup {
			order.sorts = append(order.sorts, expr.Sort{SQL: g.rolledUp(i)})
		}
		order.sorts = append(order.sorts, expr.Sort{SQL: g.keyName(i)})
	}
	return order
}

// groupSQL returns the grouping as a table over the rows of from that pass the filters.
func (p *planner) groupSQL(g *grouping, from string, filters ...string) string {
	sql := p.groupSelect(g, from+clause(" WHERE ", filters, " AND "))
	if p.inPasses && g.needsPasses(sql) {
		sql = p.groupInPasses(g, from, filters)
	}
	return "(" + sql + ") " + g.alias
}

func (p *planner) groupSelect(g *grouping, from string) string {
	keys, slots := make([]expr.Expr, len(g.keys)), g.slots
	for i, key := range g.keys {
		keys[i] = key.value
	}
	if g.mergesLate() {
		from, keys, slots = p.groupEarly(g, from)
	} else {
		from = g.withoutRepeats(from)
	}
	var list, by []string
	for i, key := range keys {
		if g.keys[i].weighed {
			key = p.SortKey(key)
		}
		list, by = append(list, key.SQL+" AS k"+strconv.Itoa(i)), append(by, key.SQL)
	}
	tail := positionalGroupBy(len(keys))
	if g.rollup {
		for i := range by {
			if slices.Index(by, by[i]) < i {
				p.Refuse("a repeated item in GROUP BY WITH ROLLUP")
			}
			list = append(list, "GROUPING("+by[i]+") AS g"+strconv.Itoa(i))
		}
		tail = " GROUP BY ROLLUP (" + strings.Join(by, ", ") + ") HAVING count(*) > 0"
	}
	for i, s := range slots {
		list = append(list, s.sql()+" AS a"+strconv.Itoa(i))
	}
	if len(list) == 0 {
		list = append(list, "count(*)")
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + from + tail
}

func positionalGroupBy(count int) string {
	positions := make([]string, count)
	for i := range positions {
		positions[i] = strconv.Itoa(i + 1)
	}
	return clause(" GROUP BY ", positions, ", ")
}

func (s slot) sql() string {
	// DuckDB picks by a UBIGINT in a general way that takes three times as long.
	if s.byUnsigned {
		s.by = "CAST(" + s.by + " AS HUGEINT)"
	}
	if s.by != "" {
		return s.function + "(" + s.args + ", " + s.by + ")"
	}
	return s.function + "(" + s.args + ")"
}
