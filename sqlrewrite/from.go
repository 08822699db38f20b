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

// source is a FROM clause, or a part of one.
type source struct {
	sql    string
	tables []*table
	// columns are those that a bare name can mean, in the order of *.
	columns []*column
	order   rowOrder
	// conditions and shared are what the joins hold true: their ON clauses and their USING pairs.
	conditions []ast.ExprNode
	shared     [][2]*column
}

// table is a named part of a FROM clause. A derived table has no def.
type table struct {
	alias, db string
	def       *schema.Table
	columns   []*column
}

// column is a column of a table in a FROM clause.
type column struct {
	expr.Expr
	name      string
	table     *table
	origin    *Origin
	invisible bool
	// passes is the column that a derived table hands on unchanged.
	passes *Origin
	nulls
}

// rowOrder puts rows into one order, so that an instant always gives the same answer.
type rowOrder struct {
	sorts []expr.Sort
	// natural tells that the server reads the rows in this order too, as it does a table by its key.
	natural bool
}

// ordinal returns one value that rises in the order.
func (o rowOrder) ordinal() string {
	switch {
	case len(o.sorts) == 0:
		return ""
	case len(o.sorts) == 1 && o.natural && !o.sorts[0].Desc:
		return o.sorts[0].SQL
	}
	return expr.Ordinal(o.sorts...)
}

func (p *planner) from(refs *ast.TableRefsClause, outer *scope) *source {
	if refs == nil {
		return &source{sql: "(SELECT 1)"}
	}
	return p.source(refs.TableRefs, outer)
}

func (p *planner) source(node ast.ResultSetNode, outer *scope) *source {
	defer func() { p.depth-- }()
	if !p.descend() {
		return &source{}
	}
	switch n := node.(type) {
	case *ast.Join:
		if n.Right == nil {
			return p.source(n.Left, outer)
		}
		return p.join(n, outer)
	case *ast.TableSource:
		name, named := n.Source.(*ast.TableName)
		switch cte := p.statement.ctes[name]; {
		case n.Lateral:
			return p.derived(n.Source, n.AsName.O, n.ColumnNames, outer)
		case !named && n.AsName.O == "":
			p.reject(mysql.ER_DERIVED_MUST_HAVE_ALIAS, "Every derived table must have its own alias")
		case !named:
			return p.derived(n.Source, n.AsName.O, nil, outer)
		case cte != nil && cte.IsRecursive:
			return p.recursive(cte, cmp.Or(n.AsName.O, name.Name.O))
		case cte != nil:
			return p.derived(cte.Query.Query, cmp.Or(n.AsName.O, name.Name.O), cte.ColNameList, nil)
		case p.statement.views[p.statement.tables[name]] != nil:
			return p.view(name, n.AsName.O)
		default:
			s := p.baseTable(name, n.AsName.O)
			s.order = p.keyOrder(s.tables[0])
			return s
		}
	}
	p.Refuse("this kind of table")
	return &source{}
}

func (p *planner) baseTable(name *ast.TableName, alias string) *source {
	if len(name.PartitionNames) > 0 || name.TableSample != nil || name.AsOf != nil {
		p.Refuse("PARTITION, TABLESAMPLE or AS OF in this place")
	}
	index, sqlAlias := p.statement.tables[name], p.newAlias()
	def := p.tables[index]
	t := &table{alias: cmp.Or(alias, name.Name.O), db: cmp.Or(name.Schema.O, p.session.DB), def: def}
	columns, origins := make([]column, len(def.Columns)), make([]Origin, len(def.Columns))
	t.columns = make([]*column, len(columns))
	for i := range def.Columns {
		c := &def.Columns[i]
		origins[i] = Origin{Table: index, Column: i}
		columns[i] = column{Expr: expr.OfColumn(c, sqlAlias+".c"+strconv.Itoa(i)), name: c.Name, table: t, origin: &origins[i], invisible: c.Invisible}
		t.columns[i] = &columns[i]
	}
	return &source{sql: relationName(index) + " " + sqlAlias, tables: []*table{t}, columns: t.columns}
}

// keyOrder is the order of a table's key. InnoDB scans in it, but partition by partition.
func (p *planner) keyOrder(t *table) rowOrder {
	def := t.def
	order := rowOrder{natural: len(def.Key) > 0 && def.KeyOrdered && def.Engine == "InnoDB" && !strings.Contains(def.Create, "PARTITION BY")}
	for _, i := range def.Key {
		key := t.columns[i].Expr
		if key.KeyIsExact() && key.Kind != schema.Geometry {
			key.Fixed = false // padding does not change the order
			key = p.Key(key)
		} else {
			order.natural = false
		}
		order.sorts = append(order.sorts, expr.Sort{SQL: key.SQL, Integer: key.Kind == schema.Integer, Unsigned: key.Unsigned})
	}
	return order
}

func (p *planner) derived(query ast.Node, alias string, names []ast.CIStr, outer *scope) *source {
	keepsOrder := p.keepsOrder
	b := p.query(query, outer)
	b.materialized = b.materialized || p.buffersView(query)
	// Without LIMIT, MariaDB drops a derived table's ORDER BY, and MySQL does where it merges the table into a grouping.
	if b.limit == "" && (p.mariaDB() && query != p.viewRoot || !keepsOrder && !b.materialized) {
		b.order = b.unsorted
	}
	for i := range b.items {
		if it := &b.items[i]; b.materialized {
			it.value, it.padded, it.overlooks = p.Buffered(it.value), false, ""
		}
	}
	return p.named(p.nest(b, false), alias, names)
}

// named gives a derived table its alias, and its columns the names that a list has for them.
func (p *planner) named(s *source, alias string, names []ast.CIStr) *source {
	if len(names) > 0 && len(names) != len(s.columns) {
		p.reject(mysql.ER_VIEW_WRONG_LIST, "The column list of %s and its SELECT have different column counts", alias)
		return &source{}
	}
	s.tables[0].alias = alias
	seen := map[string]bool{}
	for i, c := range s.columns {
		if len(names) > 0 {
			c.name = names[i].O
		}
		if seen[strings.ToLower(c.name)] {
			p.reject(mysql.ER_DUP_FIELDNAME, "Duplicate column name '%s'", c.name)
		}
		seen[strings.ToLower(c.name)] = true
	}
	return s
}

func (p *planner) join(n *ast.Join, outer *scope) *source {
	left, seen := p.source(n.Left, outer), outer
	if table, ok := n.Right.(*ast.TableSource); ok && table.Lateral && n.Tp != ast.RightJoin {
		seen = &scope{outer: outer, from: left, clause: onClause}
	}
	right := p.source(n.Right, seen)
	for _, t := range right.tables {
		if slices.ContainsFunc(left.tables, func(u *table) bool { return p.sameName(t.alias, u.alias) && t.db == u.db }) {
			p.reject(mysql.ER_NONUNIQ_TABLE, "Not unique table/alias: '%s'", t.alias)
		}
	}
	s := &source{
		tables: slices.Concat(left.tables, right.tables), columns: slices.Concat(left.columns, right.columns),
		conditions: slices.Concat(left.conditions, right.conditions), shared: slices.Concat(left.shared, right.shared),
	}
	if n.Tp == ast.RightJoin {
		left, right = right, left
	}
	s.order.sorts = slices.Concat(left.order.sorts, right.order.sorts)
	on := []string{"true"}
	switch {
	case n.On != nil:
		s.conditions = append(s.conditions, n.On.Expr)
		on[0] = p.filter(n.On.Expr, &scope{outer: outer, from: s, clause: onClause})
	case n.NaturalJoin || len(n.Using) > 0:
		on = append(on, p.shareColumns(s, left, right, n)...)
	}
	kind := " JOIN "
	if n.Tp == ast.LeftJoin || n.Tp == ast.RightJoin {
		kind = " LEFT JOIN "
		for _, t := range right.tables {
			pad(t)
		}
	}
	s.sql = "(" + left.sql + kind + right.sql + " ON " + strings.Join(on, " AND ") + ")"
	p.checkSize(len(s.sql))
	return s
}

// shareColumns returns the conditions of a USING or NATURAL join, and puts its shared columns first, once.
func (p *planner) shareColumns(s, left, right *source, n *ast.Join) (conditions []string) {
	var names []string
	for _, name := range n.Using {
		names = append(names, name.Name.O)
	}
	for _, c := range left.columns {
		if n.NaturalJoin && !c.invisible && slices.ContainsFunc(right.columns, func(d *column) bool {
			return !d.invisible && strings.EqualFold(c.name, d.name)
		}) {
			names = append(names, c.name)
		}
	}
	shared := map[*column]bool{}
	for _, name := range names {
		reference := &ast.ColumnName{Name: ast.NewCIStr(name)}
		x, y := p.find(left, reference, fromClause), p.find(right, reference, fromClause)
		if x == nil || y == nil {
			p.unknownColumn(reference, fromClause)
			return nil
		}
		if x.invisible || y.invisible {
			p.Refuse("USING with an invisible column")
		}
		p.markRead(x)
		p.markRead(y)
		shared[x], shared[y], s.shared = true, true, append(s.shared, [2]*column{x, y})
		conditions = append(conditions, p.Condition(p.Compare("=", p.asOperand(x), p.asOperand(y))))
	}
	s.columns = slices.Concat(
		slices.DeleteFunc(slices.Clone(left.columns), func(c *column) bool { return !shared[c] }),
		slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(c *column) bool { return shared[c] }))
	return conditions
}
