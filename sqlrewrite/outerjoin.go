package sqlrewrite

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/sqlrewrite/expr"
)

// The servers make an outer join an inner one if a condition cannot hold for the NULLs that it adds. They take
// a few operations for NULL whenever an operand is, and so lose rows. This file refuses where they would.

// nulls is what an outer join has to do with a column, or with an item that a derived table hands on.
type nulls struct {
	// padded tells that it can be NULL for lack of a row, and overlooks that it is such an operation on one that can.
	padded, overlooks bool
}

// survivesNull tells such an operation.
func survivesNull(node ast.ExprNode) bool {
	switch n := node.(type) {
	case *ast.FuncCallExpr:
		return slices.Contains([]string{ast.Elt, ast.Field, ast.JSONArray, ast.JSONObject}, n.FnName.L)
	case *ast.PatternInExpr:
		return len(elements(n.Expr)) > 1 && n.Sel == nil
	case *ast.BinaryOperationExpr:
		return len(elements(n.L)) > 1
	}
	return false
}

// overlook notes the columns that an outer join can make NULL, among those mentioned since start.
func (p *planner) overlook(start int) {
	for _, m := range p.trail[start:] {
		if m.padded {
			p.overlooked = append(p.overlooked, mention{sql: m.sql + " IS NULL", from: m.from})
		}
	}
}

// nullsSince describes the expressions that were met since the trail and overlooked had those lengths.
func (p *planner) nullsSince(trail, overlooked int) nulls {
	return nulls{slices.ContainsFunc(p.trail[trail:], func(m mention) bool { return m.padded }), len(p.overlooked) > overlooked}
}

// filter translates a WHERE or an ON.
func (p *planner) filter(node ast.ExprNode, s *scope) string {
	start := len(p.overlooked)
	e := p.expression(node, s)
	var lost []string
	for _, m := range p.overlooked[start:] {
		if s.sees(m.from) && !slices.Contains(lost, m.sql) {
			lost = append(lost, m.sql)
		}
	}
	p.overlooked = p.overlooked[:start]
	condition := p.Condition(e)
	if len(lost) == 0 {
		return condition
	}
	kept := p.Unless("("+condition+" AND ("+strings.Join(lost, " OR ")+"))", expr.Int(1),
		"a condition on FIELD, ELT, JSON_ARRAY, JSON_OBJECT or a row that holds for the NULLs of an outer join, whose rows the source may drop; use COALESCE on the column")
	return "(" + condition + " AND " + kept.SQL + " = 1)"
}

func (s *scope) sees(from *source) bool {
	return s != nil && (s.from == from || s.outer.sees(from))
}
