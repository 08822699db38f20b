package expr

import (
	"regexp"
	"slices"
	"strings"
)

// Where warnings are errors, it matters which terms of a condition are computed at all. DuckDB would pick its own order.

// mayWarn tells SQL in which a Go function can find what the source warns of.
func mayWarn(sql string) bool { return strings.Contains(sql, "go_") }

// leftToRight returns terms of an AND or an OR that are computed as the source computes them.
func leftToRight(op string, terms []string) []string {
	first := slices.IndexFunc(terms, mayWarn)
	if first < 0 {
		return terms
	}
	deciding := "TRUE"
	if op == "AND" {
		deciding = "FALSE"
	}
	ordered := "CASE"
	for _, term := range terms {
		ordered += " WHEN " + term + " IS " + deciding + " THEN " + deciding
	}
	ordered += " ELSE " + strings.Join(terms, " "+op+" ") + " END"
	if op == "OR" {
		return []string{ordered}
	}
	// What leads to a row, the source settles first too, and a join needs it in plain sight.
	var leading []string
	for i, term := range terms {
		if i < first || joinsTables(term) {
			leading = append(leading, term)
		}
	}
	return append(leading, ordered)
}

var tableOfColumn = regexp.MustCompile(`\bt\d+\.`)

func joinsTables(sql string) bool {
	return len(slices.Compact(tableOfColumn.FindAllString(sql, -1))) > 1
}

// passOver is for operands that a NULL beside them makes needless. The source may compute them all the same.
func (b *Builder) passOver(operands []Expr) {
	if b.Strict && mayWarn(joinSQL(operands)) {
		b.Refuse("a value in a recursive CTE that the source may warn of, beside NULL")
	}
}
