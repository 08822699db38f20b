// Package syntax recognises shim's own SQL and takes it out of a statement,
// leaving what the source and the translator can both read. It works on tokens
// and knows little grammar, so that it has no opinion on a live statement.
// It does no I/O.
package syntax

import (
	"strings"
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqltext"
)

// Limits on a statement of shim's. A live statement has none.
const (
	MaxBytes  = 4 << 20
	MaxTokens = 200_000
	MaxDepth  = 64
)

// Kind is what a statement asks for.
type Kind uint8

// The kinds. SHOW TABLES is a Select of a Listing.
const (
	Select Kind = iota + 1
	ShowCreate
	Call
	// Use changes to Database.
	Use
	// SetPin assigns as_of its one Args, or with none NULL. Plain, unless empty, is a SET of the other variables.
	SetPin
	// Metadata is a SHOW or a DESCRIBE, in Plain. Its At is set if it names a database with an instant.
	Metadata
	// Session names no table, so the source can answer it for a pinned session too. Plain is its whole text.
	Session
	// Ignored is a lock that a pinned session does not need.
	Ignored
	// Dynamic is the source's, unless its Pieces make a text with our hint.
	Dynamic
	// Other is a write, or anything else that cannot read history. It has a Refusal.
	Other
)

// Statement is a statement of shim's. It is never changed after Parse.
type Statement struct {
	Kind Kind
	// Refusal, if not nil, is the answer.
	Refusal error
	// Native tells that FOR SYSTEM_TIME is the only spelling used, so the
	// statement is MariaDB's if MariaDB versions those tables.
	Native bool
	// Plain is a Select without shim's syntax.
	Plain Text
	// Tables are the table references in the order of the text, without those to CTEs.
	Tables []Table
	// At is the instant of the tables that have none of their own. Nil means now.
	At *Expr
	// Operand is the number or placeholder of a Select that ends in WHERE column = operand [LIMIT n].
	Operand *sqltext.Token
	// Introduces tells that Plain has a literal such as _binary'...' that is not ASCII.
	Introduces bool
	// Procedure is a Call's name, in lower case and without _shim.
	Procedure string
	Args      []Expr
	// Params counts the placeholders of the whole statement.
	Params int
	// Database is what a Use names.
	Database string
	// Pieces are the strings and variables from which a Dynamic takes its SQL.
	Pieces []string
	// Facts are what a Session statement asks about the session.
	Facts []FactUse
	// OnlyCatalog tells that a Select certainly names no table outside information_schema.
	OnlyCatalog bool
	// Into, if not nil, is where a Select's rows go instead of the client.
	Into *Into
	// Explain asks how a Select would be read.
	Explain bool
	// TimeLimit and RowLimit, if not nil, override the session's.
	TimeLimit *time.Duration
	RowLimit  *uint64
}

// Source is where a table's rows come from.
type Source uint8

// The sources.
const (
	Past     Source = iota // a table at an instant
	Diff                   // _diff.t
	State                  // _shim.t
	Listing                // SHOW TABLES FROM the database that Name.Table names
	Catalog                // information_schema.t, in a pinned session
	Versions               // a table's rows over a Period
)

// Period is the kind of stretch that FOR SYSTEM_TIME names.
type Period uint8

// The periods. Between includes its end, and FromTo does not.
const (
	AllTime Period = iota + 1
	Between
	FromTo
)

// The databases that are shim's.
const (
	SnapshotDB  = "_snapshot"
	FlashbackDB = "_flashback"
	DiffDB      = "_diff"
	StateDB     = "_shim"
)

// CatalogDB describes the other databases.
const CatalogDB = "information_schema"

// ListingColumn and TypeColumn are what Plain calls the columns of a Listing.
const (
	ListingColumn = "Tables_in_"
	TypeColumn    = "Table_type"
)

// Table is one reference to a table.
type Table struct {
	Source Source
	// Name has no DB for a table of the current database.
	Name schema.Name
	// At is the table's own instant, or the end of a Diff, which starts at From.
	At, From *Expr
	// Period is set for Versions, which are those from From to At, or all up to At.
	Period Period
	// SystemTime marks the spelling FOR SYSTEM_TIME.
	SystemTime bool
}

// Text is SQL that may hold placeholders.
type Text struct {
	SQL   string
	Holes []Hole
}

// Hole is a placeholder: its offset in the text, and its number in the whole statement.
type Hole struct{ Offset, Param int }

// Fill returns the text with each placeholder replaced by the literal of its number.
func (t Text) Fill(literal func(param int) string) string {
	var filled strings.Builder
	done := 0
	for _, hole := range t.Holes {
		filled.WriteString(t.SQL[done:hole.Offset] + " " + literal(hole.Param) + " ")
		done = hole.Offset + 1
	}
	return filled.String() + t.SQL[done:]
}

// Expr is a constant expression: an instant, or an argument of a procedure.
type Expr struct {
	Text
	// IsString tells that the expression is one string literal, and Value is then its value.
	IsString bool
	Value    string
	// Database is the name database@instant, if the instant was written so.
	Database string
}

// Param returns the number of the placeholder that is the whole expression, if one is.
func (e *Expr) Param() (int, bool) {
	if e.SQL != "?" {
		return 0, false
	}
	return e.Holes[0].Param, true
}
