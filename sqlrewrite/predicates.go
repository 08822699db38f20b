package sqlrewrite

import (
	"regexp"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// elements returns the parts of a row such as (a, b). Any other expression is a row of one.
func elements(node ast.ExprNode) []ast.ExprNode {
	if row, ok := bare(node).(*ast.RowExpr); ok {
		return row.Values
	}
	return []ast.ExprNode{node}
}

func (p *planner) compareRows(op string, x, y []expr.Expr) expr.Expr {
	switch {
	case len(x) != len(y) || len(x) > maxDepth:
		return p.Refuse("comparing rows of different lengths, or with a subquery")
	case len(x) == 1:
		return p.Compare(op, x[0], y[0])
	case !p.mariaDB() && !slices.EqualFunc(x, y, func(a, b expr.Expr) bool { return (a.Kind == schema.Time) == (b.Kind == schema.Time) }):
		return p.Refuse("comparing rows in which a TIME meets another type, which MySQL does as text; write TIME '...'")
	}
	rest := p.compareRows(op, x[1:], y[1:])
	switch op {
	case "=", "<=>":
		return p.Connect("AND", p.Compare(op, x[0], y[0]), rest)
	case "<>":
		return p.Connect("OR", p.Compare(op, x[0], y[0]), rest)
	}
	return p.Connect("OR", p.Compare(op[:1], x[0], y[0]), p.Connect("AND", p.Compare("=", x[0], y[0]), rest))
}

var castDigits = regexp.MustCompile(`( AS (?:DECIMAL|DATETIME|TIME))\([\d, ]+\)`)

// checkCasts refuses the sides of a condition that the server takes for the same, though their casts keep different digits.
func (p *planner) checkCasts(x, y ast.ExprNode, castsBefore int, s *scope) {
	if p.casts < castsBefore+2 || s.clause == fieldList {
		return
	}
	left, right := canonicalText(bare(x)), canonicalText(bare(y))
	if left != right && castDigits.ReplaceAllString(left, "$1") == castDigits.ReplaceAllString(right, "$1") {
		p.Refuse("comparing two casts of one value that differ only in their digits, which the source takes for equal; use ROUND or TRUNCATE")
	}
}

func (p *planner) in(n *ast.PatternInExpr, s *scope) expr.Expr {
	if n.Sel != nil && len(elements(n.Expr)) > 1 {
		return p.rowIn(p.expressions(elements(n.Expr), s), n.Sel, s)
	}
	if n.Sel != nil {
		return p.quantified(n.Expr, "=", false, n.Sel, s)
	}
	casts := p.casts
	subject := p.expressions(elements(n.Expr), s)
	if len(subject) == 1 {
		list := p.expressions(n.List, s)
		p.checkCasts(n.Expr, n.List[0], casts, s)
		return p.In(subject[0], list)
	}
	matches, size := make([]expr.Expr, len(n.List)), 0
	firsts := make([]expr.Expr, len(n.List))
	for i, row := range n.List {
		values := p.expressions(elements(row), s)
		if slices.ContainsFunc(slices.Concat(subject, values), func(e expr.Expr) bool { return e.Kind == schema.JSON }) {
			return p.Refuse("JSON in a row before or after IN; use ->> or JSON_VALUE")
		}
		if matches[i], firsts[i] = p.compareRows("=", subject, values), values[0]; p.Err() != nil {
			return expr.Null()
		}
		size += len(matches[i].SQL)
		p.checkSize(size)
	}
	found := p.Connect("OR", matches...)
	if subject[0].Kind == schema.Integer && !slices.ContainsFunc(firsts, func(e expr.Expr) bool { return e.Kind != schema.Integer }) {
		// This follows from the rest, and spares most rows the long list.
		return p.Connect("AND", p.In(subject[0], firsts), found)
	}
	return found
}

func (p *planner) isNull(n *ast.IsNullExpr, s *scope) expr.Expr {
	e := p.expression(n.Expr, s)
	_, named := bare(n.Expr).(*ast.ColumnNameExpr)
	if p.session.AutoIsNull && !n.Not && e.Column != nil && e.Column.Field.Flags&uint16(tidb.AutoIncrementFlag) != 0 {
		return p.Refuse("IS NULL on an AUTO_INCREMENT column under sql_auto_is_null")
	}
	nullable := e.Nullable && (e.Column == nil || e.Column.Nullable)
	if named && !n.Not && !nullable && (e.Kind == schema.Date || e.Kind == schema.DateTime) && s.clause != fieldList {
		// In some conditions the servers let this match the zero date.
		return p.Unless(e.SQL+" = 0", p.IsNull(e), "IS NULL on a NOT NULL column that holds the zero date")
	}
	return p.IsNull(e)
}

func (p *planner) like(n *ast.PatternLikeOrIlikeExpr, s *scope) expr.Expr {
	escape := n.Escape
	switch {
	case !n.IsLike:
		return p.Refuse("ILIKE")
	case n.EscapeExplicit && escape == 0:
		return p.Refuse("LIKE with an empty ESCAPE")
	case !n.EscapeExplicit && p.statement.lexing.NoBackslashEscapes && !p.mariaDB():
		escape = 0
	}
	return p.Like(p.expression(n.Expr, s), p.expression(n.Pattern, s), escape)
}
