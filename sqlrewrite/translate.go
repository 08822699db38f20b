package sqlrewrite

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	literals "github.com/pingcap/tidb/pkg/parser/test_driver"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/sqlrewrite/expr"
)

// expression translates a node of the parser's tree.
func (p *planner) expression(node ast.ExprNode, s *scope) expr.Expr {
	defer func() { p.depth-- }()
	if !p.descend() {
		return expr.Null()
	}
	node = bare(node)
	if _, isLiteral := node.(ast.ValueExpr); s.group != nil && (!isLiteral || s.group.rollsUp(node)) {
		if e, ok := p.groupedExpression(node, s); ok {
			return e
		}
	}
	start := len(p.paddings)
	e := p.operation(node, s)
	p.passPaddings(node, start, s)
	p.translated += len(e.SQL)
	if p.checkSize(len(e.SQL)); p.Err() != nil {
		return expr.Null()
	}
	return e
}

func (p *planner) expressions(nodes []ast.ExprNode, s *scope) []expr.Expr {
	list, size := make([]expr.Expr, len(nodes)), 0
	for i, node := range nodes {
		list[i] = p.expression(node, s)
		size += len(list[i].SQL)
		p.checkSize(size)
	}
	return list
}

func (p *planner) operation(node ast.ExprNode, s *scope) expr.Expr {
	switch n := node.(type) {
	case *ast.ColumnNameExpr:
		return p.reference(n.Name, s)
	case *literals.ValueExpr:
		return p.literal(n)
	case *literals.ParamMarkerExpr:
		return p.param(n)
	case *ast.BinaryOperationExpr:
		return p.binary(n, s)
	case *ast.UnaryOperationExpr:
		inner := *s
		inner.negated = true
		return p.unary(n.Op, p.expression(n.V, &inner))
	case *ast.IsNullExpr:
		return p.negated(n.Not, p.isNull(n, s))
	case *ast.IsTruthExpr:
		return p.negated(n.Not, p.Is(p.expression(n.Expr, s), n.True != 0))
	case *ast.BetweenExpr:
		return p.negated(n.Not, p.Between(p.expression(n.Expr, s), p.expression(n.Left, s), p.expression(n.Right, s)))
	case *ast.PatternInExpr:
		return p.negated(n.Not, p.in(n, s))
	case *ast.PatternLikeOrIlikeExpr:
		return p.negated(n.Not, p.like(n, s))
	case *ast.CaseExpr:
		return p.caseExpression(n, s)
	case *ast.SetCollationExpr:
		return p.Collate(p.expression(n.Expr, s), n.Collate)
	case *ast.FuncCastExpr:
		return p.cast(n, p.expression(n.Expr, s))
	case *ast.FuncCallExpr:
		return p.function(n, s)
	case *ast.TimeUnitExpr:
		return keyword(n.Unit.String())
	case *ast.TrimDirectionExpr:
		return keyword(n.Direction.String())
	case *ast.AggregateFuncExpr:
		return p.aggregate(n, s)
	case *ast.WindowFuncExpr:
		return p.window(n, s)
	case *ast.SubqueryExpr:
		return p.scalarSubquery(n, s)
	case *ast.ExistsSubqueryExpr:
		return p.negated(n.Not, expr.Truth("EXISTS (SELECT 1 FROM "+p.nest(p.query(n.Sel, s), false).sql+")", false))
	case *ast.CompareSubqueryExpr:
		return p.quantified(n.L, comparison(n.Op), n.All, n.R, s)
	case *ast.VariableExpr:
		return p.variable(n)
	case *ast.PatternRegexpExpr:
		return p.negated(n.Not, p.Call("regexp_like", p.expressions([]ast.ExprNode{n.Expr, n.Pattern}, s)))
	case *ast.MatchAgainst:
		return p.Refuse("MATCH AGAINST")
	}
	return p.Refuse("the expression %.80s", canonicalText(node))
}

func keyword(text string) expr.Expr {
	return expr.Constant(schema.Type{Kind: schema.Binary}, schema.Value{Bytes: []byte(text)})
}

func (p *planner) negated(not bool, e expr.Expr) expr.Expr {
	if not {
		return p.Not(e)
	}
	return e
}

func (p *planner) literal(n *literals.ValueExpr) expr.Expr {
	introduced := n.Type.GetFlag()&tidb.UnderScoreCharsetFlag != 0
	switch n.Kind() {
	case literals.KindNull:
		return expr.Null()
	case literals.KindInt64:
		return expr.IntLiteral(n.GetInt64(), n.Type.GetFlag()&tidb.IsBooleanFlag != 0)
	case literals.KindUint64:
		return expr.Constant(schema.Type{Kind: schema.Integer, Size: 8, Unsigned: true}, schema.Value{Int: int64(n.GetUint64())})
	case literals.KindFloat64:
		return expr.Double(n.GetFloat64())
	case literals.KindMysqlDecimal:
		return p.DecimalLiteral(n.GetMysqlDecimal().String())
	case literals.KindBinaryLiteral:
		if introduced {
			return p.Introduced(n.Type.GetCharset(), n.GetBytes())
		}
		return expr.HexLiteral(n.GetBytes())
	case literals.KindString:
		if !introduced {
			return p.String(n.GetBytes())
		}
		// The statement's text is UTF-8 by now, which only such a connection's bytes were before.
		if charset.IsASCII(n.GetBytes()) || strings.HasPrefix(p.session.Charset, "utf8") {
			return p.Introduced(n.Type.GetCharset(), n.GetBytes())
		}
	}
	return p.Refuse("the literal %.80s", canonicalText(n))
}

func (p *planner) param(n *literals.ParamMarkerExpr) expr.Expr {
	if p.params == nil {
		return expr.Null()
	}
	param := p.params[p.statement.params[n]]
	e := p.Param(param.Type, param.Value)
	p.trail = append(p.trail, mention{sql: fmt.Sprint(e.Kind, e.SQL)})
	return e
}

// operands flattens a chain of one operator, without recursion: an OR can have thousands.
func operands(node ast.ExprNode, op opcode.Op) (list []ast.ExprNode) {
	for pending := []ast.ExprNode{node}; len(pending) > 0 && node != nil; {
		last := len(pending) - 1
		next := bare(pending[last])
		if n, ok := next.(*ast.BinaryOperationExpr); ok && n.Op == op {
			pending = append(pending[:last], n.R, n.L)
		} else {
			pending, list = pending[:last], append(list, next)
		}
	}
	return list
}

// comparison returns a comparison's operator as text, and nothing for another operator.
func comparison(op opcode.Op) string {
	return map[opcode.Op]string{
		opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=", opcode.NullEQ: "<=>",
	}[op]
}

func (p *planner) binary(n *ast.BinaryOperationExpr, s *scope) expr.Expr {
	switch op := comparison(n.Op); {
	case n.Op == opcode.LogicAnd:
		return p.Connect("AND", p.expressions(operands(n, n.Op), s)...)
	case n.Op == opcode.LogicOr:
		return p.either(operands(n, n.Op), s)
	case op != "":
		casts := p.casts
		x, y := p.expressions(elements(n.L), s), p.expressions(elements(n.R), s)
		p.checkCasts(n.L, n.R, casts, s)
		return p.compareRows(op, x, y)
	}
	x, y := p.expression(n.L, s), p.expression(n.R, s)
	var symbol strings.Builder
	switch n.Op.Format(&symbol); n.Op {
	case opcode.LogicXor:
		return p.Connect("<>", x, y)
	case opcode.Plus, opcode.Minus, opcode.Mul:
		return p.Arithmetic(symbol.String(), x, y)
	case opcode.Div:
		return p.Divide(x, y)
	case opcode.IntDiv:
		return p.IntegerDivide(x, y)
	case opcode.Mod:
		return p.Modulo(x, y)
	case opcode.And, opcode.Or, opcode.Xor, opcode.LeftShift, opcode.RightShift:
		return p.Bitwise(symbol.String(), x, y)
	}
	return p.Refuse("the operator %s", symbol.String())
}

func (p *planner) unary(op opcode.Op, e expr.Expr) expr.Expr {
	switch op {
	case opcode.Plus:
		return e
	case opcode.Minus:
		return p.Negate(e)
	case opcode.BitNeg:
		return p.Bitwise("^", e, expr.Int(-1))
	}
	return p.Not(e)
}

func (p *planner) caseExpression(n *ast.CaseExpr, s *scope) expr.Expr {
	var whens, thens []ast.ExprNode
	for _, when := range n.WhenClauses {
		whens, thens = append(whens, when.Expr), append(thens, when.Result)
	}
	conditions, results := p.expressions(whens, s), append(p.expressions(thens, s), expr.Null())
	if n.ElseClause != nil {
		results[len(thens)] = p.expression(n.ElseClause, s)
	}
	if n.Value == nil {
		return p.Case(conditions, results)
	}
	subject := p.expression(n.Value, s)
	if p.checkSize(len(subject.SQL) * len(conditions)); p.Err() != nil {
		return expr.Null()
	}
	return p.CaseOf(subject, conditions, results)
}

func (p *planner) cast(n *ast.FuncCastExpr, e expr.Expr) expr.Expr {
	p.casts++
	switch t := n.Tp; {
	case t.IsArray():
	case t.GetType() == tidb.TypeLonglong:
		return p.CastInteger(e, tidb.HasUnsignedFlag(t.GetFlag()))
	case t.GetType() == tidb.TypeNewDecimal:
		return p.CastDecimal(e, t.GetFlen(), t.GetDecimal())
	case t.GetType() == tidb.TypeDouble:
		return p.CastDouble(e)
	case t.GetType() == tidb.TypeDate:
		return p.CastTemporal(e, schema.Date, 0)
	case t.GetType() == tidb.TypeDatetime:
		return p.CastTemporal(e, schema.DateTime, t.GetDecimal())
	case t.GetType() == tidb.TypeDuration:
		return p.CastTemporal(e, schema.Time, t.GetDecimal())
	case t.GetType() == tidb.TypeVarString, t.GetType() == tidb.TypeString:
		if n.ExplicitCharSet || t.GetCharset() == "binary" {
			return p.CastText(e, t.GetCharset(), int64(t.GetFlen()))
		}
		return p.CastText(e, "", int64(t.GetFlen()))
	}
	return p.Refuse("CAST AS %s", strings.ToUpper(n.Tp.CompactStr()))
}
