package sqlrewrite

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/sqlrewrite/expr"
)

// oneColumn returns a subquery as a table, and its only column.
func (p *planner) oneColumn(query ast.Node, s *scope) (table string, only *column) {
	rows := p.nest(p.query(query, s), false)
	if len(rows.columns) != 1 {
		return "", &column{Expr: p.reject(mysql.ER_OPERAND_COLUMNS, "Operand should contain 1 column(s)")}
	}
	return rows.sql, rows.columns[0]
}

func (p *planner) scalarSubquery(n *ast.SubqueryExpr, s *scope) expr.Expr {
	table, c := p.oneColumn(n, s)
	value := p.FromSubquery(c.Expr)
	value.Nullable = true
	if only, ok := n.Query.(*ast.SelectStmt); !ok || only.From != nil {
		value = value.InOneScale()
	}
	if only, ok := n.Query.(*ast.SelectStmt); ok && only.GroupBy == nil && (p.statement.traits[only].aggregates || only.From == nil) {
		return value.Export(func(sql string) string { return "(SELECT " + sql + " FROM " + table + ")" })
	}
	// DuckDB would count the rows up front, even for a branch of CASE that no row takes.
	return value.Export(func(sql string) string {
		return "list_transform([(SELECT {n: count(*), v: first(" + sql + ")} FROM " + table + ")], lambda s: " +
			"CASE WHEN s.n > 1 THEN error('More than one row returned by a subquery') ELSE s.v END)[1]"
	})
}

// quantified compares with ANY or ALL of a subquery's rows.
func (p *planner) quantified(subject ast.ExprNode, op string, all bool, query ast.Node, s *scope) expr.Expr {
	if op == "<=>" {
		return p.Refuse("<=> with ANY or ALL")
	}
	x := p.expression(subject, s)
	table, c := p.oneColumn(query, s)
	y := p.asOperand(c)
	if op != "=" && (op != "<>" || !all) && (x.Kind != y.Kind || x.Members != nil || x.Collation != y.Collation) {
		// The servers compare with the subquery's MIN or MAX, found by the rules of its own type.
		return p.Refuse("ANY or ALL between different types")
	}
	if op == "=" && !all || op == "<>" && all {
		x = p.Sought(x, y, table)
	}
	left, right := p.SubqueryKeys(x, y)
	quantifier := " ANY "
	if all {
		quantifier = " ALL "
	}
	return expr.Truth(left.SQL+" "+op+quantifier+"(SELECT "+right.SQL+" FROM "+table+")", true)
}

// rowIn is (a, b) IN (SELECT ...), which is NULL if no row matches but one might.
func (p *planner) rowIn(subject []expr.Expr, query ast.Node, s *scope) expr.Expr {
	rows := p.nest(p.query(query, s), false)
	if len(rows.columns) != len(subject) {
		return p.reject(mysql.ER_OPERAND_COLUMNS, "Operand should contain %d column(s)", len(subject))
	}
	equal, nullable := make([]string, len(subject)), false
	for i, c := range rows.columns {
		left, right := p.SubqueryKeys(p.Sought(subject[i], c.Expr, rows.sql), p.asOperand(c))
		equal[i], nullable = left.SQL+" = "+right.SQL, nullable || subject[i].Nullable || c.Nullable
	}
	some := "EXISTS (SELECT 1 FROM " + rows.sql + " WHERE (" + strings.Join(equal, " AND ") + ")"
	if !nullable {
		return expr.Truth(some+")", false)
	}
	return expr.Truth(some+") OR (NULL AND "+some+" IS NULL))", true)
}
