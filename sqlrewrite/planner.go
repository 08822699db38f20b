package sqlrewrite

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqlerr"
	"shim/sqlrewrite/expr"
)

// Limits on what one statement may grow to. CTEs and aliases are copied to each use.
const (
	maxDepth   = 100
	maxAliases = 2000
	// The translation may take baseSQLSize, and growth bytes for each byte of the
	// statement, of its parameters and of its tables' columns.
	baseSQLSize = 128 << 10
	growth      = 64
)

// planner translates one statement. As in its Builder, the first failure sticks and the work goes on harmlessly.
type planner struct {
	expr.Builder
	statement *Statement
	session   *Session
	tables    []*schema.Table
	params    []Param

	reads [][]int
	// trail lists the columns and placeholders met so far, which the text of an expression does not identify.
	trail                 []mention
	aliases, depth, casts int
	maxSQLSize            int
	// translated sums the SQL of all expressions so far, and so bounds the constants that Funcs hold.
	translated int
	// paddings are those of the expression that is being read.
	paddings []padding
	// keepsOrder tells that the SELECT whose FROM is being read passes its rows on one by one.
	keepsOrder bool
	// viewRoot is the SELECT of the innermost view that is being read.
	viewRoot ast.Node
	// recursion is set while the recursive part of a CTE is being read.
	recursion *recursion
	// inPasses trades time for memory in groupings.
	inPasses bool
}

// mention is a column, with the FROM clause that it was found in, or a placeholder's value.
type mention struct {
	sql  string
	from *source
}

func newPlanner(s *Statement, session *Session, tables []*schema.Table, params []Param) *planner {
	mode, zone := session.Mode, session.Zone
	if zone == nil {
		zone = time.UTC
	}
	p := &planner{statement: s, session: session, tables: tables, params: params, reads: make([][]int, len(tables))}
	size := s.size
	for _, def := range tables {
		size += 8 * len(def.Columns)
	}
	for i := range params {
		size += len(params[i].Value.Bytes)
	}
	p.maxSQLSize = baseSQLSize + growth*size
	p.Settings = expr.Settings{
		Flavor: session.Flavor, Collation: session.Collation, Zone: zone, Now: session.Now,
		DivPrecisionIncrement: session.DivPrecisionIncrement, GroupConcatMaxLen: session.GroupConcatMaxLen,
		DefaultWeekFormat: session.DefaultWeekFormat, EnglishNames: session.TimeNames == "en_US",
		MaxSortLength: session.MaxSortLength, Version: session.Version, Source: session.Source,
		SignedSubtraction: mode.has(tidb.ModeNoUnsignedSubtraction),
		PadChar:           mode.has(tidb.ModePadCharToFullLength),
		NoZeroDates:       mode.has(tidb.ModeNoZeroDate),
		NoZeroInDates:     mode.has(tidb.ModeNoZeroInDate),
		RoundFraction:     mode.roundFraction || session.Flavor != schema.MariaDB && !mode.truncateFraction,
	}
	return p
}

func (p *planner) mariaDB() bool { return p.Flavor == schema.MariaDB }

// reject records an error that the source would give too.
func (p *planner) reject(code uint16, format string, args ...any) expr.Expr {
	return p.Fail(sqlerr.New(code, format, args...))
}

// newAlias returns a name for a table in the DuckDB SQL that no other has.
func (p *planner) newAlias() string {
	if p.aliases++; p.aliases > maxAliases {
		p.Refuse("a statement with over %d tables and subqueries", maxAliases)
	}
	return "t" + strconv.Itoa(p.aliases)
}

// descend counts a level of nesting, which the caller leaves with p.depth--. It returns false once planning has failed.
func (p *planner) descend() bool {
	if p.depth++; p.depth > maxDepth {
		p.Refuse("SQL nested over %d levels deep", maxDepth)
	}
	return p.Err() == nil
}

func (p *planner) checkSize(size int) {
	if size > p.maxSQLSize {
		p.Refuse("a statement that grows to over %d bytes in translation", p.maxSQLSize)
	}
}

func (p *planner) markRead(c *column) {
	if c.origin != nil {
		read := &p.reads[c.origin.Table]
		if at, found := slices.BinarySearch(*read, c.origin.Column); !found {
			*read = slices.Insert(*read, at, c.origin.Column)
		}
	}
}

func relationName(table int) string { return "r" + strconv.Itoa(table) }

// clause returns a keyword and its items, or nothing if there are none.
func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}

// translate gives the plan its DuckDB SQL and its columns.
func (p *planner) translate(plan *Plan) {
	b := p.query(p.statement.root, nil)
	if p.Err() != nil {
		return
	}
	for i := range b.items {
		b.items[i].value = p.Direct(b.items[i].value, !b.mayBuffer)
	}
	// DuckDB keeps a subquery's order through the projection to stored form.
	result := p.nest(b, b.sorted || p.statement.page != nil)
	values := make([]string, len(b.items))
	for i, c := range result.columns {
		stored := p.Stored(c.Expr)
		values[i] = stored.SQL
		plan.query.Types = append(plan.query.Types, stored.Type)
		plan.Columns = append(plan.Columns, p.resultColumn(&b.items[i], stored))
		plan.Columns[i].Rounded = b.items[i].value.HidesDigits()
	}
	plan.Limited = b.limit != ""
	plan.query.SQL, plan.query.Funcs = "SELECT "+strings.Join(values, ", ")+" FROM "+result.sql, p.Funcs
}

func (p *planner) resultColumn(it *item, stored expr.Expr) Column {
	result := Column{Name: it.name, Type: stored.Type, Nullable: it.value.Nullable}
	c := it.column
	if c == nil || c.origin == nil || c.Kind != stored.Kind {
		result.Field = p.Field(it.value)
	} else {
		def := p.tables[c.origin.Table]
		result.Origin, result.Field = c.origin, def.Columns[c.origin.Column].Field
		result.Field.DB, result.Field.OrgTable = def.Name.DB, def.Name.Table
		if result.Nullable {
			result.Field.Flags &^= mysql.NOT_NULL_FLAG
		}
	}
	if result.Field.Name = it.name; c != nil {
		result.Field.Table, result.Field.OrgName = c.table.alias, c.name
	}
	return result
}

// bare returns an expression without the parentheses around it.
func bare(node ast.ExprNode) ast.ExprNode {
	for {
		inner, ok := node.(*ast.ParenthesesExpr)
		if !ok {
			return node
		}
		node = inner.Expr
	}
}
