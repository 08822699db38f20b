// Package sqlrewrite turns a MySQL SELECT into a typed plan: a read by key, a
// plain scan, or DuckDB SQL that gives the answer the source would give. What
// it cannot answer exactly it refuses with error 1235. It does no I/O.
package sqlrewrite

import (
	"fmt"
	"math"
	"slices"
	"time"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// Session holds the settings that an answer depends on.
type Session struct {
	Flavor schema.Flavor
	Mode   Mode
	// DB is the current database.
	DB string
	// ShownDB, if not empty, is what DATABASE() gives in its place.
	ShownDB string
	// FoldTableNames is a lower_case_table_names other than 0.
	FoldTableNames bool
	// AutoIsNull is sql_auto_is_null.
	AutoIsNull bool
	// Charset and Collation are the connection's, which string literals take.
	Charset, Collation string
	Zone               *time.Location
	// Now is the value of NOW(), unless there is a Source.
	Now time.Time
	// DivPrecisionIncrement, GroupConcatMaxLen, DefaultWeekFormat and TimeNames
	// (lc_time_names) are the variables of those names.
	DivPrecisionIncrement int
	GroupConcatMaxLen     uint64
	DefaultWeekFormat     int
	TimeNames             string
	// MaxSortLength is the variable of that name, and 0 for its default.
	MaxSortLength int
	// Version is the source's, as 80402, and 0 if it is not known.
	Version int
	// Source answers for variables, named time zones and the clock. Without one the first two are refused.
	Source expr.Source
}

// Param is the value of a placeholder in stored form. A string is Text in
// utf8mb4 and needs no collation; NULL needs no type.
type Param struct {
	Type  schema.Type
	Value schema.Value
}

// Path is the way a plan's rows are read.
type Path uint8

// The paths. ByKey and WholeTable read the statement's only table, and each
// output column is then the table's column that its Origin names. DuckDB is
// for all that is computed, and the interpreter may take its place.
const (
	ByKey Path = iota + 1
	WholeTable
	DuckDB
)

// NoLimit is the Limit of a plan without LIMIT.
const NoLimit = ^uint64(0)

// Plan says what a statement returns and how to read it.
type Plan struct {
	Path    Path
	Columns []Column
	// Reads has, for each of the statement's tables, the columns that it names, ascending.
	Reads [][]int
	// Part is what the result needs of a statement's only table. For several tables it is all of each.
	Part Part
	// Steps narrow the tables of a join.
	Steps []Step
	// Big tells that the statement says SQL_BIG_RESULT, and so wants DuckDB however few its rows are.
	Big bool
	// Offset and Limit are for the caller to apply on ByKey and WholeTable.
	Offset, Limit uint64
	// Limited tells that the statement has a LIMIT of its own, which overrides sql_select_limit.
	Limited bool
	// Equalities hold for every row that bears on the result. Only a table without a key has them.
	Equalities []Equality

	planner *planner
	query   Query
}

// Part is some of a table's rows, and the order in which to read them.
type Part struct {
	// Ranges are in order and apart. On ByKey they hold just the rows of the result.
	Ranges     []schema.KeyRange
	Descending bool
	// First, if not 0, tells that the rows come in the result's order, and how many may suffice.
	// Any number of first rows does, once it gives a result of Enough rows.
	First, Enough int
	// Ends tells that the first row and the last decide the result.
	Ends bool
}

// All tells that the ranges leave out no row.
func (p *Part) All() bool { return len(p.Ranges) == 1 && p.Ranges[0].All() }

// OnlyKeys tells that each range is one whole key.
func (p *Part) OnlyKeys() bool {
	return !slices.ContainsFunc(p.Ranges, func(r schema.KeyRange) bool { return !r.Whole })
}

// OneKey tells that the ranges are one whole key.
func (p *Part) OneKey() bool { return len(p.Ranges) == 1 && p.Ranges[0].Whole }

// Column is a column of the result.
type Column struct {
	Name     string
	Type     schema.Type
	Nullable bool
	// Origin is nil unless the column is a table's own.
	Origin *Origin
	// Rounded marks a quotient that the source holds with more digits than it shows.
	Rounded bool
	// Field is inferred, for when the source cannot be asked. Like
	// schema.Column.Field it is not yet converted to the session's character set.
	Field schema.Field
}

// Origin is a column of one of the statement's tables.
type Origin struct {
	// Table indexes Statement.Tables, and Column that table's columns.
	Table, Column int
}

// Equality is a condition column = constant, with the constant in the column's stored form.
type Equality struct {
	Origin
	Value schema.Value
}

// Query is what the engine runs. It converts to engine.Query.
type Query struct {
	SQL string
	// Types are those of the result's columns.
	Types []schema.Type
	// Funcs are the Go functions that SQL calls by their index.
	Funcs []schema.Func
}

// Plan types the statement. tables has the definition of each of s.Tables, and
// params a value for each placeholder; with nil params they all count as NULL.
func (s *Statement) Plan(session *Session, tables []*schema.Table, params []Param) (*Plan, error) {
	if len(tables) != len(s.Tables) || params != nil && len(params) != s.Params {
		return nil, fmt.Errorf("the statement has %d tables and %d placeholders, but got %d and %d",
			len(s.Tables), s.Params, len(tables), len(params))
	}
	p := newPlanner(s, session, tables, params)
	plan := &Plan{Path: DuckDB, Big: s.big, Limit: NoLimit, Part: Part{Ranges: make([]schema.KeyRange, 1)}, planner: p}
	if p.planPlainly(plan); plan.Path == DuckDB && p.Err() == nil {
		p.translate(plan)
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	plan.Reads = p.reads
	return plan, nil
}

// Query returns the plan as DuckDB SQL over relations, the SQL of each of the statement's
// tables. Without any, it reads the tables r0, r1, ... A plan on any path has one; it includes the LIMIT.
func (p *Plan) Query(relations []string) (Query, error) {
	if p.query.SQL == "" {
		translated := Plan{}
		p.planner.translate(&translated)
		p.query = translated.query
	}
	if err := p.planner.Err(); err != nil {
		return Query{}, err
	}
	query := p.query
	definitions := make([]string, len(relations))
	for i, relation := range relations {
		definitions[i] = relationName(i) + " AS NOT MATERIALIZED (" + relation + ")"
	}
	query.SQL = clause("WITH ", definitions, ", ") + " " + query.SQL
	return query, nil
}

// Forget readies a plan that has run for other rows.
func (p *Plan) Forget() {
	for _, f := range p.query.Funcs {
		if f.Forget != nil {
			f.Forget()
		}
	}
}

// Weight estimates the bytes that the plan and its statement hold, and errs high.
func (p *Plan) Weight() int {
	const ofAny, ofText, ofColumn, ofFunc = 4 << 10, 128, 1 << 10, 8 << 10
	if p.planner.HoldsRegexp {
		return math.MaxInt32 // a short pattern can compile to megabytes
	}
	ranges := rangesWeight(p.Part.Ranges)
	for _, step := range p.Steps {
		ranges += rangesWeight(step.Ranges)
	}
	return ofAny + ofText*p.planner.statement.size + ofColumn*len(p.Columns) + ofFunc*len(p.query.Funcs) + p.planner.translated + len(p.query.SQL) + ranges
}

func rangesWeight(ranges []schema.KeyRange) (bytes int) {
	const ofRange = 64
	for _, r := range ranges {
		bytes += ofRange + len(r.From) + len(r.To)
	}
	return bytes
}
