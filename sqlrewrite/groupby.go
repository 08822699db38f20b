package sqlrewrite

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// groupBy translates a SELECT's GROUP BY, or the single group that its aggregates imply.
func (p *planner) groupBy(n *ast.SelectStmt, s *scope) *grouping {
	g := &grouping{alias: p.newAlias(), rows: s.from.order, dependent: map[*column]bool{}}
	s = s.in(groupClause)
	var keys []groupKey
	if n.GroupBy != nil {
		// A sort leaves the rows of a group in no known order.
		g.rollup = n.GroupBy.Rollup
		g.rows.natural = g.rows.natural && !g.rollup && !p.statement.traits[n].sortsToGroup
		for _, entry := range n.GroupBy.Items {
			keys = append(keys, p.groupKey(entry, s))
		}
	}
	grouped := map[*column]bool{}
	for _, key := range keys {
		grouped[key.column] = true
	}
	for _, t := range s.from.tables {
		// Only the key is known to have held at the instant: another unique index may be from a later one.
		if !g.rollup && t.def != nil && t.covers(t.def.Key, grouped) {
			markAll(g.dependent, t)
		}
	}
	for _, key := range keys {
		if g.rollup || p.statement.traits[n].sortsToGroup {
			p.addSortedKey(g, key)
		} else {
			p.addKey(g, key)
		}
	}
	if p.session.Mode.has(tidb.ModeOnlyFullGroupBy) {
		if g.dependent = grouped; !p.mariaDB() {
			p.closeDependencies(grouped, s.from, n.Where)
		}
	}
	return g
}

func (p *planner) groupKey(entry *ast.ByItem, s *scope) groupKey {
	it := p.listedItem(entry.Expr, s)
	if it == nil {
		it = &item{node: entry.Expr, column: p.plainColumn(entry.Expr, s.from, s.clause)}
	} else {
		s = s.in(groupClause)
		s.items = nil
	}
	if it.column != nil {
		return groupKey{value: p.read(it.column, s), column: it.column, desc: entry.Desc}
	}
	start := len(p.trail)
	value := p.expression(it.node, s)
	return groupKey{value: value, node: bare(it.node), text: canonicalText(bare(it.node)), trail: slices.Clone(p.trail[start:]), desc: entry.Desc}
}

// canonicalText spells an expression without its columns' qualifiers, unless it has tables of its own.
func canonicalText(node ast.ExprNode) string {
	var text strings.Builder
	flags := format.DefaultRestoreFlags | format.RestoreNameLowercase | format.RestoreWithoutSchemaName | format.RestoreWithoutTableName
	if node.GetFlag()&ast.FlagHasSubquery != 0 {
		flags = format.DefaultRestoreFlags
	}
	if node.Restore(format.NewRestoreCtx(flags, &text)) != nil {
		return ""
	}
	return text.String()
}

// groupedExpression returns the key of GROUP BY that an expression repeats, if any.
func (p *planner) groupedExpression(node ast.ExprNode, s *scope) (expr.Expr, bool) {
	text := ""
	for _, key := range s.group.keys {
		if key.text == "" {
			continue
		}
		if text == "" {
			text = canonicalText(node)
		}
		if text != key.text {
			continue
		}
		// The same text can name other columns, so see what it means here. Only the trail is kept.
		trial := *p
		trial.Funcs, trial.trail = nil, nil
		if trial.expression(node, s.ofRows()); trial.Err() == nil && sameTrail(trial.trail, key.trail, s) {
			p.trail = append(p.trail, key.trail...)
			return key.result, true
		}
	}
	return expr.Expr{}, false
}

// sameTrail compares the mentions that mean something in a scope, and so leaves out those inside subqueries.
func sameTrail(a, b []mention, inner *scope) bool {
	return slices.EqualFunc(a, b, func(x, y mention) bool {
		for s := inner; s != nil; s = s.outer {
			if x.from == s.from || y.from == s.from {
				return x == y
			}
		}
		return x == y || x.from != nil && y.from != nil
	})
}

// groupedColumn returns a column's value for a group.
func (p *planner) groupedColumn(c *column, s *scope) expr.Expr {
	g := s.group
	for _, key := range g.keys {
		if key.column == c {
			return key.result
		}
	}
	switch {
	case p.session.Mode.has(tidb.ModeOnlyFullGroupBy) && !g.dependent[c] && !g.anyValue:
		code := uint16(mysql.ER_WRONG_FIELD_WITH_GROUP)
		if len(g.keys) == 0 {
			code = mysql.ER_MIX_OF_GROUP_FUNC_AND_FIELDS
		}
		return p.reject(code, "'%s.%s' is not in GROUP BY and does not depend on it; this is incompatible with sql_mode=only_full_group_by",
			c.table.alias, c.name)
	case g.rollup:
		return p.Refuse("the column %s, which is not in GROUP BY, WITH ROLLUP", c.name)
	}
	value := p.Representative(p.Buffered(c.Expr), g)
	value.Nullable = value.Nullable || len(g.keys) == 0
	return value
}

// groupOrder is the order of a SELECT's groups before its ORDER BY.
func (p *planner) groupOrder(g *grouping, n *ast.SelectStmt) (order rowOrder) {
	switch {
	case n.OrderBy != nil || n.GroupBy == nil:
		return g.anyOrder()
	case !p.mariaDB() && g.rows.natural:
		return g.firstSeenOrder()
	}
	for i, key := range g.keys {
		sort := expr.Sort{SQL: g.keyName(i), Desc: key.desc}
		if !key.weighed {
			sort.SQL = p.SortKey(key.value.At(sort.SQL)).SQL
		}
		if g.rollup {
			order.sorts = append(order.sorts, expr.Sort{SQL: g.rolledUp(i)})
		}
		order.sorts = append(order.sorts, sort)
	}
	return order
}

// covers tells whether the known columns hold all of an index, and none of those can be NULL.
func (t *table) covers(index []int, known map[*column]bool) bool {
	return len(index) > 0 && !slices.ContainsFunc(index, func(i int) bool { return !known[t.columns[i]] || t.def.Columns[i].Nullable })
}

// identifiesRow tells whether the known columns hold a unique key of a table.
func identifiesRow(t *table, known map[*column]bool) bool {
	return t.def != nil && (t.covers(t.def.Key, known) || slices.ContainsFunc(t.def.Uniques, func(u schema.Unique) bool { return t.covers(u.Columns, known) }))
}

func markAll(set map[*column]bool, t *table) {
	for _, c := range t.columns {
		set[c] = true
	}
}

// closeDependencies adds the columns that MySQL may see as determined by the known
// ones. It errs toward accepting: a value never rests on this, only error 1055.
func (p *planner) closeDependencies(known map[*column]bool, from *source, where ast.ExprNode) {
	pairs := slices.Clone(from.shared)
	trial := *p // a name that is ambiguous here need not be so in its ON clause
	for _, condition := range append(slices.Clone(from.conditions), where) {
		for _, term := range operands(condition, opcode.LogicAnd) {
			if equal, ok := term.(*ast.BinaryOperationExpr); ok && equal.Op == opcode.EQ {
				pairs = append(pairs, [2]*column{trial.plainColumn(equal.L, from, whereClause), trial.plainColumn(equal.R, from, whereClause)})
			}
		}
	}
	known[nil] = true // stands for any other expression
	for before := 0; before < len(known); {
		before = len(known)
		for _, pair := range pairs {
			if known[pair[0]] || known[pair[1]] {
				known[pair[0]], known[pair[1]] = true, true
			}
		}
		for _, t := range from.tables {
			for _, c := range t.columns {
				if t.def == nil || c.Column.Generated != "" {
					known[c] = true
				}
			}
			if identifiesRow(t, known) {
				markAll(known, t)
			}
		}
	}
}

func (p *planner) aggregate(n *ast.AggregateFuncExpr, s *scope) expr.Expr {
	if s.group == nil {
		return p.reject(mysql.ER_INVALID_GROUP_FUNC_USE, "Invalid use of group function")
	}
	rows, start, recodings := s.ofRows(), len(p.trail), p.Recodings
	args := p.expressions(n.Args, rows)
	local := func(m mention) bool { return m.from == s.from }
	if mentions := p.trail[start:]; !slices.ContainsFunc(mentions, local) {
		for outer := s.outer; outer != nil; outer = outer.outer {
			if slices.ContainsFunc(mentions, func(m mention) bool { return m.from == outer.from }) {
				return p.Refuse("an aggregate of an outer query's columns")
			}
		}
	}
	name := strings.ToLower(n.F)
	if (name == ast.AggFuncMin || name == ast.AggFuncMax) && p.Recodings > recodings && !s.group.Streamed() {
		args[0] = p.RecodedExtreme(args[0])
	}
	if name != ast.AggFuncGroupConcat {
		var group expr.Rows = s.group
		if s.group.streams && (name == ast.AggFuncMin || name == ast.AggFuncMax) && args[0].HidesDigits() {
			group = streamed{s.group}
		}
		value := p.Aggregate(name, args, n.Distinct, group)
		switch {
		case !s.buffered:
			return value
		case p.mariaDB() && value.Kind == schema.Double && slices.Contains([]string{ast.AggFuncAvg, ast.AggFuncMin, ast.AggFuncMax}, name):
			// Its tables round these floats to their scale, but not a sum or a variance.
			return p.Buffered(value)
		}
		return p.Settle(value)
	}
	for i := range args {
		args[i] = p.Concatenated(args[i])
	}
	last := len(args) - 1
	rows.items = nil
	var sorts []sortItem
	if n.Order != nil {
		for _, entry := range n.Order.Items {
			if position, ok := entry.Expr.(*ast.PositionExpr); ok && 1 <= position.N && position.N <= last {
				sorts = append(sorts, sortItem{args[position.N-1], entry.Desc})
			} else {
				sorts = append(sorts, sortItem{p.expression(entry.Expr, rows), entry.Desc})
			}
		}
	}
	for _, sort := range sorts {
		p.RequireOrder(sort.value)
	}
	if n.Distinct {
		p.RequireOrder(args...)
	}
	return p.GroupConcat(args[:last], args[last], p.sortKeys(sorts), n.Distinct, s.group)
}
