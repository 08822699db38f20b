package sqlrewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// block is one SELECT of the DuckDB SQL.
type block struct {
	items []item
	// from is what follows FROM, up to ORDER BY.
	from  string
	order rowOrder
	// unsorted is the order before ORDER BY.
	unsorted rowOrder
	limit    string
	// sorted tells that the order is worth its cost when the rows go to the client.
	sorted bool
	// materialized tells that the server would write the block into a table, were it a derived one.
	materialized bool
	// mayBuffer tells that the server's plan may pass the rows through a temporary table.
	mayBuffer bool
}

// sortItem is an item of ORDER BY.
type sortItem struct {
	value expr.Expr
	desc  bool
}

func (p *planner) query(node ast.Node, outer *scope) *block {
	defer func() { p.depth-- }()
	if p.descend() {
		switch n := node.(type) {
		case *ast.SelectStmt:
			if p.checkSelect(n); p.Err() == nil {
				return p.selectBlock(n, outer)
			}
		case *ast.SetOprStmt:
			return p.union(n.SelectList.Selects, n.OrderBy, n.Limit, outer)
		case *ast.SetOprSelectList:
			return p.union(n.Selects, n.OrderBy, n.Limit, outer)
		case *ast.SubqueryExpr:
			return p.query(n.Query, outer)
		}
	}
	p.Refuse("this kind of query")
	return &block{items: []item{{value: expr.Null()}}}
}

func (p *planner) checkSelect(n *ast.SelectStmt) {
	switch {
	case n.Kind != ast.SelectStmtKindSelect:
		p.Refuse("a TABLE or VALUES statement")
	case n.SelectIntoOpt != nil:
		p.Refuse("SELECT INTO")
	case n.LockInfo != nil && n.LockInfo.LockType != ast.SelectLockNone:
		p.Refuse("a locking read (FOR UPDATE, FOR SHARE)")
	case n.SelectStmtOpts != nil && n.CalcFoundRows:
		p.Refuse("SQL_CALC_FOUND_ROWS in a UNION or a subquery")
	}
}

func (p *planner) selectBlock(n *ast.SelectStmt, outer *scope) *block {
	traits := p.statement.traits[n]
	p.keepsOrder = n.GroupBy == nil && !traits.aggregates && !n.Distinct && n.Having == nil
	from := p.from(n.From, outer)
	s := &scope{outer: outer, from: from}
	b := &block{items: p.items(n.Fields, from), from: from.sql, order: from.order, sorted: len(from.tables) == 1}
	var filters []string
	if n.Where != nil {
		filters = append(filters, p.filter(n.Where, s.in(whereClause)))
	}
	s.items = b.items
	if n.GroupBy != nil || traits.aggregates {
		s.group = p.groupBy(n, s)
		b.order, b.sorted = p.groupOrder(s.group, n), true
	}
	var having []string
	inHaving, inList := p.roundsAverages(n, s)
	if s.buffered = inHaving; s.group != nil {
		s.group.streams = p.streamsGroups(n, s)
	}
	if n.Having != nil {
		having = append(having, p.Condition(p.expression(n.Having.Expr, s.in(havingClause))))
	}
	s.buffered = inList
	s.windows = &windowing{named: n.WindowSpecs, order: b.order, rounds: !p.mariaDB()}
	if len(from.tables) == 1 && s.group == nil && outer == nil {
		s.windows.table = from.sql[strings.LastIndexByte(from.sql, ' ')+1:]
	}
	for i := range b.items {
		it, start := &b.items[i], len(p.paddings)
		if traits.windows {
			it.value = p.windowedItem(it, s.in(fieldList), traits.windowCount > 1)
		} else {
			it.value = p.itemValue(it, s.in(fieldList))
		}
		if it.padded, it.overlooks = p.takePaddings(start, s); s.group != nil {
			it.overlooks = ""
		}
	}
	sorts := p.orderBy(n.OrderBy, s)
	if s.group != nil {
		b.from, filters = p.groupSQL(s.group, b.from, filters...), nil
		for i := range b.items {
			b.items[i].value = b.items[i].value.Finished()
		}
	}
	b.from += clause(" WHERE ", append(filters, having...), " AND ")
	if w := s.windows; len(w.keys) > 0 {
		b.from = "(SELECT *, " + strings.Join(w.keys, ", ") + " FROM " + b.from + ") " + w.table
	}
	b.materialized = s.group != nil || n.Having != nil || n.Distinct || n.Limit != nil || traits.windows || n.From == nil
	b.mayBuffer = len(sorts) > 0 && (len(from.tables) > 1 || n.GroupBy != nil)
	if b.order.natural = b.order.natural && !traits.windows; n.Distinct {
		sorts = p.distinct(b, sorts)
	}
	p.finish(b, sorts, n.Limit)
	if b.limit != "" && len(sorts) > 0 && s.windows.table != "" && !n.Distinct && !traits.windows {
		limitFirst(b, s.windows.table)
	}
	return b
}

// limitFirst picks the rows of one table before the select list is computed, which DuckDB would do for them all.
func limitFirst(b *block, alias string) {
	if !slices.ContainsFunc(b.items, func(it item) bool { return it.column == nil }) {
		return
	}
	b.from, b.limit = "(SELECT * FROM "+b.from+orderClauseOf(b.order.sorts)+b.limit+") "+alias, " LIMIT ALL"
}

func (p *planner) orderBy(by *ast.OrderByClause, s *scope) (sorts []sortItem) {
	if by == nil {
		return nil
	}
	s = s.in(orderClause)
	for _, entry := range by.Items {
		var value expr.Expr
		if it := p.listedItem(entry.Expr, s); it != nil {
			value = it.value
		} else {
			value = p.expression(entry.Expr, s)
		}
		sorts = append(sorts, sortItem{value, entry.Desc})
	}
	return sorts
}

func (p *planner) sortKeys(items []sortItem) (sorts []expr.Sort) {
	for _, it := range items {
		if !it.value.Const {
			sorts = append(sorts, expr.Sort{SQL: p.SortKey(it.value).SQL, Desc: it.desc})
		}
	}
	return sorts
}

// thenBy adds the sorts that break ties, but none that is there already.
func thenBy(sorts, ties []expr.Sort) []expr.Sort {
	for _, tie := range ties {
		if !slices.ContainsFunc(sorts, func(s expr.Sort) bool { return s.SQL == tie.SQL }) {
			sorts = append(sorts, tie)
		}
	}
	return sorts
}

// finish applies ORDER BY and LIMIT. The order that the rows had before breaks ties.
func (p *planner) finish(b *block, items []sortItem, limit *ast.Limit) {
	b.unsorted = b.order
	if sorts := p.sortKeys(items); len(sorts) > 0 {
		b.order, b.sorted = rowOrder{sorts: thenBy(sorts, b.order.sorts)}, true
	}
	if limit != nil {
		const most = 1<<62 - 1 // of DuckDB's
		offset, count := p.limit(limit)
		b.limit = " LIMIT " + strconv.FormatUint(min(count, most/2), 10) + " OFFSET " + strconv.FormatUint(min(offset, most/2), 10)
	}
}

func (p *planner) limit(limit *ast.Limit) (offset, count uint64) {
	read := func(node ast.ExprNode) uint64 {
		if node == nil {
			return 0
		}
		e := p.expression(node, &scope{from: &source{}})
		if e.Kind == schema.Integer && (e.Unsigned || e.Value.Int >= 0) {
			return uint64(e.Value.Int)
		}
		if n, err := strconv.ParseUint(string(e.Value.Bytes), 10, 64); err == nil || p.params == nil {
			return n
		}
		p.reject(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to LIMIT: it takes whole numbers")
		return 0
	}
	return read(limit.Offset), read(limit.Count)
}

// nest makes a block a table. It is sorted if asked, or for the sake of its LIMIT.
func (p *planner) nest(b *block, sorted bool) *source {
	alias := p.newAlias()
	var list, orderBy []string
	size := len(b.from)
	add := func(sql string) string {
		name := "c" + strconv.Itoa(len(list))
		if size += len(sql); size <= p.maxSQLSize {
			list = append(list, sql+" AS "+name)
		}
		return alias + "." + name
	}
	t := &table{}
	for _, it := range b.items {
		c := &column{Expr: it.value.Export(add), name: it.name, table: t}
		if it.padded {
			c.witness = c
		}
		if it.overlooks != "" {
			c.overlooks = add("(" + it.overlooks + ")")
		}
		if it.column != nil {
			c.passes = cmp.Or(it.column.origin, it.column.passes)
		}
		t.columns = append(t.columns, c)
	}
	s := &source{tables: []*table{t}, columns: t.columns, order: rowOrder{natural: b.order.natural}}
	for _, sort := range b.order.sorts {
		s.order.sorts = append(s.order.sorts, expr.Sort{SQL: add(sort.SQL), Desc: sort.Desc})
		if sorted || b.limit != "" {
			orderBy = append(orderBy, strconv.Itoa(len(list))+" "+sort.Direction())
		}
	}
	if p.checkSize(size); p.Err() == nil {
		s.sql = "(SELECT " + strings.Join(list, ", ") + " FROM " + b.from + clause(" ORDER BY ", orderBy, ", ") + b.limit + ") " + alias
	}
	return s
}

// distinct makes b give one row for each set of equal ones. It returns the sort items for those rows.
func (p *planner) distinct(b *block, sorts []sortItem) []sortItem {
	visible := len(b.items)
	for i := range b.items {
		b.items[i].overlooks = ""
	}
	places := make([]int, len(sorts))
	for i, sort := range sorts {
		if places[i] = slices.IndexFunc(b.items, func(it item) bool { return it.value.SQL == sort.value.SQL }); places[i] < 0 {
			places[i], b.items = len(b.items), append(b.items, item{value: sort.value})
		}
	}
	for i := range b.items {
		b.items[i].value = p.Buffered(b.items[i].value)
	}
	rows := p.nest(b, false)
	g := &grouping{alias: p.newAlias(), rows: rows.order}
	for i, c := range rows.columns {
		if i < visible {
			b.items[i].value = p.addKey(g, groupKey{value: c.Expr})
		} else {
			b.items[i].value = p.Representative(c.Expr, g)
		}
	}
	for i := range sorts {
		sorts[i].value = b.items[places[i]].value
	}
	b.items, b.order, b.sorted = b.items[:visible], g.firstSeenOrder(), true
	b.from = p.groupSQL(g, rows.sql)
	return sorts
}
