package sqlrewrite

import (
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	literals "github.com/pingcap/tidb/pkg/parser/test_driver"

	"shim/reconstruct/schema/sqltext"
	"shim/sqlrewrite/expr"
)

// item is one column of a select list: a column of the FROM clause, or an expression.
type item struct {
	name   string
	column *column
	node   ast.ExprNode
	value  expr.Expr
	// padded and overlooks become the nulls of a derived table's column.
	padded    bool
	overlooks string
}

// items names the select list and expands its stars. It translates nothing yet.
func (p *planner) items(fields *ast.FieldList, from *source) []item {
	items := make([]item, 0, max(len(fields.Fields), len(from.columns)))
	for _, field := range fields.Fields {
		if field.WildCard == nil {
			items = append(items, item{name: p.itemName(field), node: field.Expr, column: p.plainColumn(field.Expr, from, fieldList)})
			continue
		}
		for _, c := range p.star(field.WildCard, from) {
			if !c.invisible {
				items = append(items, item{name: c.name, column: c})
			}
		}
		if len(items) > maxItems {
			p.Refuse("a select list of over %d columns", maxItems)
			break
		}
	}
	return items
}

const maxItems = 4096

func (p *planner) star(star *ast.WildCardField, from *source) (columns []*column) {
	if star.Table.O == "" {
		if len(from.tables) == 0 {
			p.reject(mysql.ER_NO_TABLES_USED, "No tables used")
		}
		return from.columns
	}
	for _, t := range from.tables {
		if p.isNamed(t, star.Schema.O, star.Table.O) {
			columns = append(columns, t.columns...)
		}
	}
	if columns == nil {
		p.reject(mysql.ER_BAD_TABLE_ERROR, "Unknown table '%s'", star.Table.O)
	}
	return columns
}

// itemName is the name that the server gives to a column of a result.
func (p *planner) itemName(field *ast.SelectField) string {
	if field.AsName.O != "" {
		return p.trimName(field.AsName.O)
	}
	if text := field.OriginalText(); strings.HasSuffix(text, "``") || strings.HasSuffix(text, "''") {
		// The parser does not tell an empty alias from none.
		all := sqltext.Tokens(text, p.statement.lexing)
		if last := all[len(all)-1]; len(all) > 1 && last.Text == "" && (last.Kind == sqltext.QuotedName || all[len(all)-2].Is("AS")) {
			return ""
		}
	}
	node := bare(field.Expr)
	if plus, ok := node.(*ast.UnaryOperationExpr); ok && plus.Op == opcode.Plus {
		node = bare(plus.V)
	}
	tokens := func() []sqltext.Token { return sqltext.Tokens(field.OriginalText(), p.statement.lexing) }
	switch n := node.(type) {
	case *ast.ColumnNameExpr:
		return n.Name.Name.O
	case *literals.ValueExpr:
		switch {
		case n.Kind() == literals.KindNull:
			return "NULL"
		case n.Type.GetFlag()&tidb.IsBooleanFlag != 0 && p.mariaDB():
			return strings.ToUpper(field.OriginalText())
		case n.Kind() == literals.KindString && n.GetProjectionOffset() >= 0 && !p.mariaDB():
			return p.trimName(n.GetString()[:n.GetProjectionOffset()])
		case n.Kind() == literals.KindString:
			return p.trimName(n.GetString())
		}
		for _, token := range tokens() {
			if token.Kind == sqltext.Number && n.Kind() != literals.KindBinaryLiteral {
				return token.Text
			}
		}
	}
	// The parser's text runs up to the next token, over any comment.
	text := field.OriginalText()
	if all := tokens(); len(all) > 0 {
		text = text[:all[len(all)-1].End]
	}
	return p.trimName(text)
}

func (p *planner) trimName(name string) string {
	const longest = 255
	name = strings.TrimLeftFunc(name, func(r rune) bool { return r <= ' ' })
	if p.mariaDB() {
		name = strings.ReplaceAll(name, "\x00", `\x00`)
	}
	name, _, _ = strings.Cut(name, "\x00")
	// Names are utf8mb3.
	name = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, name)
	for len(name) > longest {
		_, width := utf8.DecodeLastRuneInString(name[:min(len(name), longest+1)])
		name = name[:min(len(name), longest+1)-width]
	}
	return name
}

// listedItem returns the item of the select list that an item of GROUP BY or ORDER BY stands for, or nil.
func (p *planner) listedItem(node ast.ExprNode, s *scope) *item {
	switch n := bare(node).(type) {
	case *ast.PositionExpr:
		if n.P == nil && 1 <= n.N && n.N <= len(s.items) {
			return &s.items[n.N-1]
		}
		p.reject(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%d' in '%s'", n.N, s.clause)
	case *literals.ParamMarkerExpr:
		p.Refuse("a placeholder as an item of GROUP BY or ORDER BY")
	case *ast.UnaryOperationExpr:
		if p.isSignedPosition(n) {
			p.Refuse("a number with a sign as an item of GROUP BY or ORDER BY")
		}
	case *literals.ValueExpr:
		if n.Kind() == literals.KindInt64 || n.Kind() == literals.KindUint64 {
			p.Refuse("a position in parentheses in GROUP BY or ORDER BY")
		}
	case *ast.ColumnNameExpr:
		it := p.findItem(s, n.Name)
		// GROUP BY prefers a table's column to an alias.
		isAlias := it != nil && (it.column == nil || !strings.EqualFold(it.column.name, it.name))
		if isAlias && s.clause == groupClause && p.find(s.from, n.Name, s.clause) != nil {
			return nil
		}
		return it
	}
	return nil
}

// isSignedPosition tells a number whose signs the server's parser works off, so that it may count as a position. MySQL's drops only +.
func (p *planner) isSignedPosition(node ast.ExprNode) bool {
	for {
		switch n := bare(node).(type) {
		case *literals.ValueExpr:
			return true
		case *ast.UnaryOperationExpr:
			if n.Op != opcode.Plus && (n.Op != opcode.Minus || !p.mariaDB()) {
				return false
			}
			node = n.V
		default:
			return false
		}
	}
}
