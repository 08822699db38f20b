package sqlrewrite

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/sqlrewrite/expr"
)

// place is a clause of a SELECT, as the server's messages call it.
type place string

const (
	fieldList    place = "field list"
	fromClause   place = "from clause"
	onClause     place = "on clause"
	whereClause  place = "where clause"
	groupClause  place = "group statement"
	havingClause place = "having clause"
	orderClause  place = "order clause"
)

// scope is what the names in an expression can mean.
type scope struct {
	outer  *scope
	from   *source
	clause place
	// items are the select list, where its aliases can be used.
	items []item
	// group is set where an expression is about a group and not a row.
	group *grouping
	// buffered tells that the server rounds finished aggregates into a temporary table.
	buffered bool
	// negated tells that a NOT stands around the expression.
	negated bool
	// windows is set where window functions can stand.
	windows *windowing
}

func (s scope) in(clause place) *scope {
	s.clause = clause
	return &s
}

// ofRows returns the scope of an aggregate's argument, or of a GROUP BY.
func (s scope) ofRows() *scope {
	s.group, s.windows = nil, nil
	if s.clause == havingClause {
		s.clause = orderClause
	}
	return &s
}

func (p *planner) sameName(a, b string) bool {
	return a == b || p.session.FoldTableNames && strings.EqualFold(a, b)
}

// isNamed tells whether a qualifier means the table.
func (p *planner) isNamed(t *table, db, name string) bool {
	return p.sameName(t.alias, name) && (db == "" || p.sameName(t.db, db) || t.def != nil && p.sameName(t.def.Name.DB, db))
}

// find returns the column of a FROM clause that a name means, or nil.
func (p *planner) find(from *source, name *ast.ColumnName, where place) (found *column) {
	search := func(columns []*column) {
		for _, c := range columns {
			if strings.EqualFold(c.name, name.Name.O) {
				if found != nil {
					p.ambiguous(name, where)
				}
				found = c
			}
		}
	}
	if name.Table.O == "" {
		search(from.columns)
		return found
	}
	for _, t := range from.tables {
		if p.isNamed(t, name.Schema.O, name.Table.O) {
			search(t.columns)
		}
	}
	return found
}

// plainColumn returns the column of a FROM clause that an expression merely names, or nil.
func (p *planner) plainColumn(node ast.ExprNode, from *source, where place) *column {
	if name, ok := bare(node).(*ast.ColumnNameExpr); ok {
		return p.find(from, name.Name, where)
	}
	return nil
}

func (p *planner) ambiguous(name *ast.ColumnName, where place) {
	p.reject(mysql.ER_NON_UNIQ_ERROR, "Column '%s' in %s is ambiguous", name.OrigColName(), where)
}

func (p *planner) unknownColumn(name *ast.ColumnName, where place) expr.Expr {
	return p.reject(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%s' in '%s'", name.OrigColName(), where)
}

// findItem returns the item of the select list that a bare name means, or nil.
func (p *planner) findItem(s *scope, name *ast.ColumnName) (found *item) {
	for i := range s.items {
		it := &s.items[i]
		switch {
		case name.Table.O != "" || !strings.EqualFold(it.name, name.Name.O):
		case found == nil:
			found = it
		case found.column == nil || it.column == nil:
			p.Refuse("the name %s, which several items of the select list have", it.name)
		case found.column != it.column:
			p.ambiguous(name, s.clause)
		}
	}
	return found
}

// reference translates a name.
func (p *planner) reference(name *ast.ColumnName, inner *scope) expr.Expr {
	for s := inner; s != nil; s = s.outer {
		var c *column
		if s.clause == havingClause {
			c = p.havingColumn(name, s)
		} else {
			c = p.find(s.from, name, inner.clause)
		}
		if c != nil {
			return p.read(c, s)
		}
		if it := p.findItem(s, name); it != nil {
			if s != inner {
				return p.Refuse("the alias %s inside a subquery", it.name)
			}
			return p.itemValue(it, s).Aliased()
		}
	}
	return p.unknownColumn(name, inner.clause)
}

// havingColumn finds a column for HAVING, which sees those of GROUP BY, then aliases, then selected columns.
func (p *planner) havingColumn(name *ast.ColumnName, s *scope) *column {
	var grouped, selected []*column
	if s.group != nil {
		for _, key := range s.group.keys {
			grouped = append(grouped, key.column)
		}
	}
	if p.findItem(s, name) == nil {
		for _, it := range s.items {
			selected = append(selected, it.column)
		}
	}
	for _, columns := range [][]*column{grouped, selected} {
		var visible source
		for _, c := range columns {
			if c != nil && !slices.Contains(visible.columns, c) && (name.Table.O == "" || p.isNamed(c.table, name.Schema.O, name.Table.O)) {
				visible.columns = append(visible.columns, c)
			}
		}
		if c := p.find(&visible, &ast.ColumnName{Name: name.Name}, havingClause); c != nil {
			return c
		}
	}
	return nil
}

// read returns a column's value in a scope.
func (p *planner) read(c *column, s *scope) expr.Expr {
	p.markRead(c)
	p.trail = append(p.trail, mention{c.SQL, s.from})
	p.notePadding(c, s)
	if s.group != nil {
		return p.groupedColumn(c, s)
	}
	return c.Expr
}

// itemValue translates an item of the select list, for its own place or for one that names it.
func (p *planner) itemValue(it *item, s *scope) expr.Expr {
	if it.column != nil {
		return p.read(it.column, s)
	}
	list := s.in(fieldList)
	list.items = nil
	return p.expression(it.node, list)
}
