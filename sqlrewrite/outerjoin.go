package sqlrewrite

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"shim/sqlrewrite/expr"
)

// The servers make an outer join an inner one if a condition cannot hold for the NULLs that it adds. They take
// a few operations for NULL whenever an operand is, and so lose rows. This file refuses where they would.

const losesRows = "a condition on FIELD, ELT, JSON_ARRAY, JSON_OBJECT or a row that holds for the NULLs of an outer join, " +
	"whose rows the source may drop; use COALESCE on the column"

// padding is a mention that makes the server take an expression for NULL where an outer join found no row.
type padding struct {
	// witness is NULL in such a row. Otherwise lacks is a condition for one.
	witness *column
	lacks   string
	from    *source
	// overlooked tells that the server is wrong in that.
	overlooked bool
}

// nulls is what an outer join has to do with a column.
type nulls struct {
	// witness is set if the column can be NULL for lack of a row, and is NULL then too.
	witness *column
	// overlooks is a condition for the rows in which the server wrongly takes a derived table's column for NULL.
	overlooks string
}

// pad marks the columns of a table for which an outer join may find no row.
func pad(t *table) {
	for _, c := range t.columns {
		if c.Nullable, c.witness = true, c; t.def != nil && len(t.def.Key) > 0 {
			c.witness = t.columns[t.def.Key[0]]
		}
	}
}

func (p *planner) notePadding(c *column, s *scope) {
	if c.witness != nil {
		p.paddings = append(p.paddings, padding{witness: c.witness, from: s.from})
	}
	if c.overlooks != "" {
		p.paddings = append(p.paddings, padding{lacks: c.overlooks, from: s.from, overlooked: true})
	}
}

// passPaddings follows the paddings since start through an operation.
func (p *planner) passPaddings(node ast.ExprNode, start int, s *scope) {
	var survives, absorbs bool
	switch n := node.(type) {
	case *ast.FuncCallExpr:
		survives = slices.Contains([]string{ast.Elt, ast.Field, ast.JSONArray, ast.JSONObject}, n.FnName.L)
		absorbs = slices.Contains([]string{ast.Coalesce, ast.Ifnull, ast.ConcatWS}, n.FnName.L)
	case *ast.PatternInExpr:
		survives = len(elements(n.Expr)) > 1 && n.Sel == nil
	case *ast.BinaryOperationExpr:
		survives, absorbs = len(elements(n.L)) > 1, n.Op == opcode.NullEQ
	case *ast.IsNullExpr:
		absorbs = !n.Not && !s.negated
	case *ast.CaseExpr:
		absorbs = true
	}
	if absorbs {
		p.paddings = p.paddings[:start]
	}
	for i := start; survives && i < len(p.paddings); i++ {
		p.paddings[i].overlooked = true
	}
}

// either translates an OR, which the server takes for NULL only if it does so for each term. Under NOT it is an AND.
func (p *planner) either(terms []ast.ExprNode, s *scope) expr.Expr {
	start, each := len(p.paddings), true
	list, size := make([]expr.Expr, len(terms)), 0
	for i, term := range terms {
		paddings, mentions := len(p.paddings), len(p.trail)
		list[i] = p.expression(term, s)
		// The server drops a term that is always false, which a constant in an AND can make it.
		varies := slices.ContainsFunc(p.trail[mentions:], func(m mention) bool { return m.from != nil }) && len(operands(term, opcode.LogicAnd)) == 1
		each, size = each && (len(p.paddings) > paddings || !varies), size+len(list[i].SQL)
		p.checkSize(size)
	}
	if !each && !s.negated {
		p.paddings = p.paddings[:start]
	}
	return p.Connect("OR", list...)
}

// takePaddings removes the paddings since start. lost is a condition for the rows that the server would wrongly take for NULL, or empty.
func (p *planner) takePaddings(start int, s *scope) (padded bool, lost string) {
	var conditions []string
	for _, m := range p.paddings[start:] {
		if padded = true; !m.overlooked || !s.sees(m.from) {
			continue
		}
		if m.witness != nil {
			p.markRead(m.witness)
			m.lacks = m.witness.SQL + " IS NULL"
		}
		if !slices.Contains(conditions, m.lacks) {
			conditions = append(conditions, m.lacks)
		}
	}
	p.paddings = p.paddings[:start]
	return padded, strings.Join(conditions, " OR ")
}

// filter translates a WHERE or an ON.
func (p *planner) filter(node ast.ExprNode, s *scope) string {
	start := len(p.paddings)
	condition := p.Condition(p.expression(node, s))
	_, lost := p.takePaddings(start, s)
	if lost == "" {
		return condition
	}
	return "(" + condition + " AND " + p.Unless("("+condition+" AND ("+lost+"))", expr.Int(1), losesRows).SQL + " = 1)"
}

// asOperand returns a column that the server makes a condition of, by USING or IN.
func (p *planner) asOperand(c *column) expr.Expr {
	if c.overlooks == "" {
		return c.Expr
	}
	return p.Unless(c.overlooks, c.Expr, losesRows)
}

func (s *scope) sees(from *source) bool {
	return s != nil && (s.from == from || s.outer.sees(from))
}
