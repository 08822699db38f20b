// Package grant reads SHOW GRANTS, which answers what no statement can ask: the rights
// to a table that is gone, those of another account, and those that only a write would test.
// Where the lines leave room for doubt, a privilege is not held.
package grant

import (
	"math"
	"slices"
	"strings"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/reconstruct/schema/sqltext"
)

// List is an account's privileges on tables, those of its active roles included.
type List struct {
	// Fold, if set, spells a name as the server compares it.
	Fold  func(schema.Name) schema.Name
	lines []line
	// literal tells that % and _ in a database's name are no wildcards.
	literal bool
}

// line is a GRANT, or one of MySQL's partial revokes.
type line struct {
	revokes bool
	// on has "" for all. The database of a GRANT without a table is a LIKE pattern.
	on         schema.Name
	privileges []privilege
}

type privilege struct {
	// name is in upper case, with all its words.
	name string
	// columns is empty for all that the line is about.
	columns []string
}

// Read returns what the lines of SHOW GRANTS allow. If one needs that, it has isTrue evaluate a condition
// on the server, to learn whether databases' names are patterns there. With partial_revokes they are not.
func Read(shown []string, isTrue func(sql string) (bool, error)) (list *List, err error) {
	list = &List{}
	for _, text := range shown {
		list.add(text)
	}
	if slices.ContainsFunc(list.lines, func(l line) bool { return l.on.Table == "" && strings.ContainsAny(l.on.DB, `%_\`) }) {
		list.literal, err = isTrue("/*!80016 @@partial_revokes OR */ 0")
	}
	return list, err
}

// Everywhere returns a list with just these privileges, on all tables.
func Everywhere(names ...string) *List {
	var all line
	for _, name := range names {
		all.privileges = append(all.privileges, privilege{name: name})
	}
	return &List{lines: []line{all}}
}

// add reads GRANT privilege [(columns)], ... ON database.table TO ..., or the REVOKE
// of the same shape. It ignores lines about roles, routines and proxies.
func (list *List) add(text string) {
	tokens := sqltext.Tokens(text, sqltext.Mode{ANSIQuotes: true})
	on := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("ON") })
	if on < 1 || on+3 >= len(tokens) || !tokens[on+2].Is(".") {
		return
	}
	l := line{revokes: !tokens[0].Is("GRANT"), privileges: []privilege{{}}}
	if db := tokens[on+1]; db.IsName() {
		l.on.DB = db.Text
	}
	if table := tokens[on+3]; table.IsName() {
		l.on.Table = table.Text
	}
	if list.Fold != nil {
		l.on = list.Fold(l.on)
	}
	inColumns := false
	for _, t := range tokens[1:on] {
		switch last := &l.privileges[len(l.privileges)-1]; {
		case t.Is("("), t.Is(")"):
			inColumns = t.Is("(")
		case t.Is(",") && !inColumns:
			l.privileges = append(l.privileges, privilege{})
		case t.Is(","):
		case inColumns:
			last.columns = append(last.columns, t.Text)
		default:
			last.name = strings.TrimSpace(last.name + " " + strings.ToUpper(t.Text))
		}
	}
	list.lines = append(list.lines, l)
}

func (l line) covers(name string) bool {
	return slices.ContainsFunc(l.privileges, func(p privilege) bool { return p.columns == nil && (p.name == name || p.name == "ALL PRIVILEGES") })
}

// fits tells whether a line grants something on the whole of that one database.
func (list *List) fits(l line, db string) bool {
	if l.revokes || l.on.DB == "" || l.on.Table != "" {
		return false
	}
	if list.literal {
		return l.on.DB == db
	}
	collation, _ := charset.LookupCollation("utf8mb4_bin", false)
	matches, known := collation.Like([]byte(l.on.DB), '\\')
	return known && matches([]byte(db))
}

// Global tells whether a privilege is granted on *.*, whatever is revoked of it.
func (list *List) Global(name string) bool {
	return slices.ContainsFunc(list.lines, func(l line) bool { return l.on.DB == "" && l.covers(name) })
}

// Revoked returns the databases that a global privilege does not reach.
func (list *List) Revoked(name string) (databases []string) {
	for _, l := range list.lines {
		if l.revokes && l.covers(name) {
			databases = append(databases, l.on.DB)
		}
	}
	return databases
}

// OnDatabase tells whether a privilege holds on every table of a database.
func (list *List) OnDatabase(name, db string) bool {
	if list.Global(name) && !slices.Contains(list.Revoked(name), db) {
		return true
	}
	// The server obeys just one of the patterns that fit. Only the database's own name is trusted to go first.
	patterns, own := map[string]bool{}, 0
	for _, l := range list.lines {
		if list.fits(l, db) {
			patterns[l.on.DB] = patterns[l.on.DB] || l.covers(name)
			if strings.ReplaceAll(l.on.DB, `\`, "") == db {
				own = max(own, firstWildcard(l.on.DB))
			}
		}
	}
	for pattern, grants := range patterns {
		if !grants && !goesAfter(pattern, own) {
			return false
		}
	}
	return len(patterns) > 0
}

// goesAfter tells whether both servers try a pattern after a database's own name, whose first wildcard is at own.
// MySQL goes by that place, and MariaDB by how many names fit.
func goesAfter(pattern string, own int) bool {
	at := firstWildcard(pattern)
	return at < own && (own == math.MaxInt || pattern[at:] == "%")
}

func firstWildcard(pattern string) int {
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '%', '_':
			return i
		}
	}
	return math.MaxInt
}

// ByName returns what the lines that name a table give of a privilege: all of the table, or some columns.
func (list *List) ByName(name string, table schema.Name) (whole bool, columns []string) {
	for _, l := range list.lines {
		if l.on != table || table.Table == "" {
			continue
		}
		whole = whole || l.covers(name)
		for _, p := range l.privileges {
			if p.name == name {
				columns = append(columns, p.columns...)
			}
		}
	}
	return whole, columns
}

// OnTable tells whether a privilege holds on all of a table.
func (list *List) OnTable(name string, table schema.Name) bool {
	whole, _ := list.ByName(name, table)
	return whole || list.OnDatabase(name, table.DB)
}

// OnColumn tells whether a privilege holds on a column.
func (list *List) OnColumn(name string, table schema.Name, column string) bool {
	_, columns := list.ByName(name, table)
	return list.OnTable(name, table) || slices.ContainsFunc(columns, func(granted string) bool { return strings.EqualFold(granted, column) })
}

// Anywhere tells whether a privilege is granted on any whole table.
func (list *List) Anywhere(name string) bool {
	return slices.ContainsFunc(list.lines, func(l line) bool { return !l.revokes && l.covers(name) })
}

// Within tells whether any line grants a privilege on a database or on one of its tables. It errs towards yes.
func (list *List) Within(name, db string) bool {
	return slices.ContainsFunc(list.lines, func(l line) bool {
		return !l.revokes && l.covers(name) && (l.on.DB == "" || l.on.DB == db || list.fits(l, db))
	})
}
