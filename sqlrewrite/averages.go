package sqlrewrite

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"shim/reconstruct/schema"
	"shim/sqlrewrite/expr"
)

// An average has more digits than it shows, until a temporary table rounds it. This file says when that is.

// roundsAverages tells whether the server has written finished averages to a temporary table, and so
// rounded them, by the time of HAVING and of the select list. A table in which it forms the groups holds sum and count.
func (p *planner) roundsAverages(n *ast.SelectStmt, s *scope) (inHaving, inList bool) {
	traits := p.statement.traits[n]
	switch {
	case n.GroupBy == nil:
		return false, traits.aggregates && traits.windows && p.mariaDB()
	case !p.streamsGroups(n, s):
		return false, traits.windows && !p.mariaDB()
	}
	// The groups come one by one. Any further step needs a table.
	keys := s.group.keys
	buffered := traits.windows || dropsRepeats(n, s)
	if n.OrderBy != nil {
		for i, entry := range n.OrderBy.Items {
			it := p.listedItem(entry.Expr, s.in(orderClause))
			if it == nil {
				it = &item{node: entry.Expr, column: p.plainColumn(entry.Expr, s.from, orderClause)}
			}
			_, constant := it.node.(ast.ValueExpr)
			buffered = buffered || !constant && (n.GroupBy.Rollup || i >= len(keys) || !keys[i].is(it))
		}
	}
	return buffered && (!traits.windows || !p.mariaDB()), buffered
}

// streamsGroups tells whether the server gets the rows group by group, from a sort or along its only table's key.
func (p *planner) streamsGroups(n *ast.SelectStmt, s *scope) bool {
	if n.GroupBy == nil || n.GroupBy.Rollup || p.statement.traits[n].sortsToGroup {
		return true
	}
	if len(s.from.tables) != 1 || s.from.tables[0].def == nil || dropsRepeats(n, s) {
		return false
	}
	t := s.from.tables[0]
	for i, key := range s.group.keys {
		if i >= len(t.def.Key) || key.column != t.columns[t.def.Key[i]] {
			return false
		}
	}
	return true
}

// dropsRepeats tells a DISTINCT that the server cannot leave out, since a key of the groups is not selected.
func dropsRepeats(n *ast.SelectStmt, s *scope) bool {
	return n.Distinct && slices.ContainsFunc(s.group.keys, func(key groupKey) bool {
		return !slices.ContainsFunc(s.items, func(it item) bool { return key.is(&it) })
	})
}

// streamed is a grouping whose running results stay in the server's memory.
type streamed struct{ *grouping }

func (streamed) Streamed() bool { return true }

func (key *groupKey) is(it *item) bool {
	if key.column != nil || it.column != nil {
		return key.column == it.column
	}
	return key.text == canonicalText(bare(it.node))
}

// windowValue returns a window's aggregate as the expression around it sees it.
func (p *planner) windowValue(e expr.Expr, w *windowing) expr.Expr {
	if w.inexact = w.inexact || e.HidesDigits() || e.Kind == schema.Double; w.rounds {
		return p.Buffered(e)
	}
	return e
}

// windowedItem translates an item of a SELECT with windows. MySQL rounds the value of each. MariaDB
// rounds all but those that it computes last, so among several the item must come out the same both ways.
func (p *planner) windowedItem(it *item, s *scope, several bool) expr.Expr {
	w := s.windows
	w.inexact = false
	value := p.Buffered(p.itemValue(it, s))
	if _, alone := bare(it.node).(*ast.WindowFuncExpr); w.rounds || !w.inexact || !several || alone {
		return value
	}
	empty, filled := w.empty, w.filled
	w.rounds, w.empty, w.filled = true, 0, 0
	other := p.Buffered(p.itemValue(it, s))
	w.rounds, w.empty, w.filled = false, empty, filled
	return p.Unless(value.SQL+" IS DISTINCT FROM "+other.SQL, value,
		"arithmetic on a window's average beside other windows, which MariaDB rounds by its plan; put the windows in a derived table")
}
