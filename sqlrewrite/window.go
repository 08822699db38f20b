package sqlrewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// windowing is what the window functions of one SELECT share.
type windowing struct {
	named []ast.WindowSpec
	order rowOrder
	// empty and filled count the windows so far without and with PARTITION BY or ORDER BY.
	empty, filled int
	// table is the alias of the SELECT's only table, if it can be given the partition keys as columns.
	// DuckDB finds the first rows of each partition without a sort only if they are.
	table string
	keys  []string
	// rounds tells that values are taken from a temporary table, and inexact that one has been met for which it matters.
	rounds, inexact bool
}

// frame is an OVER clause of the DuckDB SQL, as the rows of an aggregate.
type frame struct {
	sql string
	// ordinal rises along the frame. It is empty if rows can tie.
	ordinal string
}

func (f frame) Reduce(function, args string) string { return function + "(" + args + ")" + f.sql }
func (f frame) Pick(value, by string) string        { return f.Reduce("arg_min_null", value+", "+by) }
func (f frame) Order() (string, bool)               { return f.ordinal, f.ordinal != "" }
func (f frame) Number() (expr.Sort, bool)           { return expr.Sort{}, false }
func (f frame) Tabled() bool                        { return false }
func (f frame) Streamed() bool                      { return false }

func windowFunctions() []string {
	return []string{
		"avg", "bit_and", "bit_or", "bit_xor", "count", "cume_dist", "dense_rank", "first_value", "lag", "last_value", "lead",
		"max", "min", "nth_value", "ntile", "percent_rank", "rank", "row_number", "sum",
	}
}

func (p *planner) window(n *ast.WindowFuncExpr, s *scope) expr.Expr {
	if s.windows == nil || n.Distinct || n.IgnoreNull {
		return p.Refuse("a window function in this place, with DISTINCT or with IGNORE NULLS")
	}
	inner := s.in(fieldList)
	inner.windows, inner.items = nil, nil
	args, name := p.expressions(n.Args, inner), strings.ToLower(n.Name)
	for i := range args {
		args[i] = p.Windowed(args[i])
	}
	if !slices.Contains(windowFunctions(), name) {
		return p.Refuse("the window function %s()", strings.ToUpper(name))
	}
	for i := range args {
		if name != "sum" && name != "avg" && !strings.HasPrefix(name, "bit_") {
			// These give one of their arguments, which the servers round on its way out.
			args[i] = p.Settle(args[i])
		}
		args[i] = p.WindowArgument(args[i])
	}
	spec := p.windowSpec(n.Spec, s.windows.named)
	if spec.PartitionBy == nil && spec.OrderBy == nil {
		s.windows.empty++
	} else {
		s.windows.filled++
	}
	if p.mariaDB() && s.windows.empty > 0 && s.windows.filled > 1 {
		return p.Refuse("OVER () beside several other windows, which MariaDB may compute in each other's order")
	}
	byRow := spec.Frame != nil && spec.Frame.Type == ast.Rows
	over := func(breakTies bool) frame { return p.over(spec, breakTies, inner, s.windows) }
	number := p.RowNumber
	switch name {
	case "rank", "dense_rank":
		return number(over(false).Reduce(name, ""))
	case "row_number":
		return number(over(true).Reduce(name, ""))
	case "ntile":
		if count, ok := args[0].ConstInt(); ok && count > 0 {
			return number(over(true).Reduce(name, args[0].SQL))
		}
	case "cume_dist", "percent_rank":
		return p.windowValue(p.Share(over(false).Reduce(name, "")), s.windows)
	case "lag", "lead":
		return p.neighbour(name, args, over(true))
	case "first_value", "last_value", "nth_value":
		list := args[0].SQL
		if name == "nth_value" {
			if place, ok := args[1].ConstInt(); !ok || place < 1 || n.FromLast {
				break
			}
			list += ", " + args[1].SQL
		}
		// A frame of peers takes all that tie, and then the order of the rows picks among them.
		ties := byRow || name == "first_value" && spec.Frame == nil
		if !ties {
			list += orderClauseOf(append(p.windowKeys(spec.OrderBy, inner), s.windows.order.sorts...))
		}
		value := args[0].At(over(ties).Reduce(name, list))
		value.Nullable = true
		return value
	case "bit_and", "bit_or", "bit_xor":
		// MariaDB loses bits as a frame moves.
		if spec.Frame == nil || !p.mariaDB() {
			return p.Aggregate(name, args, false, over(byRow))
		}
	case "count", "min", "max":
		rows := over(byRow)
		if spec.OrderBy != nil && p.expression(spec.OrderBy.Items[0].Expr, inner).SQL == args[0].SQL {
			// MySQL then takes an end of the frame, and not the first of its equal values.
			rows.ordinal = ""
		}
		return p.Buffered(p.Aggregate(name, args, false, rows))
	case "sum", "avg":
		if args[0].Kind == schema.Integer || args[0].Kind == schema.Decimal {
			return p.windowValue(p.Aggregate(name, args, false, over(byRow)), s.windows)
		}
	}
	return p.Refuse("the window function %s() in this form", strings.ToUpper(name))
}

// neighbour is LAG or LEAD.
func (p *planner) neighbour(name string, args []expr.Expr, over frame) expr.Expr {
	args = append(args, []expr.Expr{expr.Int(1), expr.Null()}[len(args)-1:]...)
	distance, ok := args[1].ConstInt()
	if !ok || distance < 0 {
		return p.Refuse("LAG or LEAD by a distance that is not a constant")
	}
	value, otherwise := p.Neighbours(args[0], args[2])
	value = value.At(over.Reduce(name, value.SQL+", "+args[1].SQL+", "+otherwise.SQL))
	value.Nullable = true
	return value
}

// windowSpec fills in what a window takes from a named one.
func (p *planner) windowSpec(spec ast.WindowSpec, named []ast.WindowSpec) ast.WindowSpec {
	name := spec.Ref
	if spec.OnlyAlias {
		name = spec.Name
	}
	if name.L == "" {
		return spec
	}
	at := slices.IndexFunc(named, func(w ast.WindowSpec) bool { return w.Name.L == name.L })
	if at < 0 || named[at].Ref.L != "" {
		p.Refuse("the window %s", name.O)
		return spec
	}
	base := named[at]
	if spec.OrderBy != nil {
		base.OrderBy = spec.OrderBy
	}
	if spec.Frame != nil {
		base.Frame = spec.Frame
	}
	return base
}

// over translates a window. Where rows are counted one by one, their order breaks the window's ties.
func (p *planner) over(spec ast.WindowSpec, breakTies bool, s *scope, w *windowing) frame {
	var partition []string
	if spec.PartitionBy != nil {
		for _, key := range p.windowKeys(&ast.OrderByClause{Items: spec.PartitionBy.Items}, s) {
			if name := "p" + strconv.Itoa(len(w.keys)); w.table != "" {
				w.keys, key.SQL = append(w.keys, key.SQL+" AS "+name), w.table+"."+name
			}
			partition = append(partition, key.SQL)
		}
	}
	sorts := p.windowKeys(spec.OrderBy, s)
	var f frame
	if untied := thenBy(sorts, w.order.sorts); len(untied) == len(sorts) && w.table != "" && w.order.natural {
		f.ordinal = expr.Ordinal(sorts...)
	} else if breakTies {
		sorts = untied
	}
	if breakTies && spec.Frame == nil && len(sorts) > 1 {
		// To find the first rows without a sort, DuckDB also needs one key, with NULL last.
		sorts = []expr.Sort{{SQL: expr.Ordinal(sorts...), Total: true}}
	}
	extent := p.extent(spec, sorts, s)
	f.sql = " OVER (" + clause("PARTITION BY ", partition, ", ") + orderClauseOf(sorts) + extent + ")"
	return f
}

func (p *planner) windowKeys(by *ast.OrderByClause, s *scope) []expr.Sort {
	if by == nil {
		return nil
	}
	var sorts []sortItem
	for _, entry := range by.Items {
		sorts = append(sorts, sortItem{p.WindowKey(p.expression(entry.Expr, s)), entry.Desc})
	}
	return p.sortKeys(sorts)
}

func orderClauseOf(sorts []expr.Sort) string {
	items := make([]string, len(sorts))
	for i, sort := range sorts {
		items[i] = sort.SQL + " " + sort.Direction()
	}
	return clause(" ORDER BY ", items, ", ")
}

// extent translates a frame. For one that goes by distance, it gives the only sort the distance's type.
func (p *planner) extent(spec ast.WindowSpec, sorts []expr.Sort, s *scope) string {
	f := spec.Frame
	if f == nil {
		return ""
	}
	bound := func(b ast.FrameBound) string {
		if b.Type == ast.CurrentRow {
			return "CURRENT ROW"
		}
		distance := "UNBOUNDED"
		switch {
		case b.UnBounded:
		case f.Type == ast.Ranges && len(sorts) == 1 && spec.OrderBy != nil:
			key, e := p.Distance(p.WindowKey(p.expression(spec.OrderBy.Items[0].Expr, s)), p.expression(b.Expr, s), b.Unit.String())
			sorts[0].SQL, distance = key.SQL, e.SQL
		default:
			e := p.expression(b.Expr, s)
			n, ok := e.ConstInt()
			if !ok || f.Type != ast.Rows || b.Unit != ast.TimeUnitInvalid {
				p.Refuse("a window frame by a distance that is not a constant, or in RANGE without one item of ORDER BY")
			}
			distance = strconv.FormatInt(n, 10)
		}
		if b.Type == ast.Preceding {
			return distance + " PRECEDING"
		}
		return distance + " FOLLOWING"
	}
	kind := " RANGE"
	if f.Type == ast.Rows {
		kind = " ROWS"
	} else if f.Type != ast.Ranges {
		p.Refuse("a window frame in GROUPS")
	}
	return kind + " BETWEEN " + bound(f.Extent.Start) + " AND " + bound(f.Extent.End)
}
