package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqlerr"
)

// Settings are the session's, as far as expressions depend on them.
type Settings struct {
	Flavor                schema.Flavor
	Collation             string
	Zone                  *time.Location
	Now                   time.Time
	DivPrecisionIncrement int
	GroupConcatMaxLen     uint64
	DefaultWeekFormat     int
	EnglishNames          bool
	MaxSortLength         int
	// Version is the source's, as 80402, and 0 if it is not known.
	Version int
	// Source may be nil.
	Source Source

	// These come from sql_mode.
	SignedSubtraction, PadChar, NoZeroDates, NoZeroInDates, RoundFraction bool
}

// Builder makes the expressions of one statement. After a failure its methods
// return harmless expressions, and Err has the first failure.
type Builder struct {
	Settings
	// Funcs are the Go functions that the expressions' SQL calls.
	Funcs  []schema.Func
	shared []sharedCall
	err    error
	// Strict tells that the source makes errors of its warnings, as in a recursive CTE under a strict sql_mode.
	Strict bool
	// matched has the SQL of each REGEXP_SUBSTR and REGEXP_REPLACE so far.
	matched []string
	// HoldsRegexp tells that one of Funcs has a compiled regular expression.
	HoldsRegexp bool
	// hasParams tells that a placeholder has been met.
	hasParams bool
	// Recodings counts the operations so far that can leave the server's buffer in another character set than their result's.
	Recodings int
}

// Unsupported is error 1235 for the construct that format describes.
func Unsupported(format string, args ...any) error {
	return sqlerr.New(mysql.ER_NOT_SUPPORTED_YET, "shim cannot answer this from history exactly as the source would: "+format, args...)
}

// Err returns the first failure.
func (b *Builder) Err() error { return b.err }

// Fail records a failure.
func (b *Builder) Fail(err error) Expr {
	if b.err == nil {
		b.err = err
	}
	return Null()
}

// Refuse records error 1235 for the construct that format describes.
func (b *Builder) Refuse(format string, args ...any) Expr {
	return b.Fail(Unsupported(format, args...))
}

func (b *Builder) mariaDB() bool { return b.Flavor == schema.MariaDB }

func allConst(list []Expr) bool {
	return !slices.ContainsFunc(list, func(e Expr) bool { return !e.Const })
}

func anyNullable(list ...Expr) bool {
	return slices.ContainsFunc(list, func(e Expr) bool { return e.Nullable })
}

func mapped[T any](list []Expr, f func(Expr) T) []T {
	results := make([]T, len(list))
	for i := range list {
		results[i] = f(list[i])
	}
	return results
}

func joinSQL(list []Expr) string {
	return strings.Join(mapped(list, func(e Expr) string { return e.SQL }), ", ")
}

// integerResult is the type of a function that gives a signed integer of so many digits.
func integerResult(digits int) Expr { return Expr{Type: integerType(false), digits: digits} }

// ConstInt returns the value of a constant integer.
func (e *Expr) ConstInt() (n int64, ok bool) {
	return e.Value.Int, e.Const && !e.Value.Null && e.Kind == schema.Integer && (!e.Unsigned || e.Value.Int >= 0)
}

// describe names a type in a message.
func describe(e Expr) string {
	names := [...]string{
		"NULL", "an integer", "DECIMAL", "FLOAT", "DOUBLE", "BIT", "YEAR", "DATE", "DATETIME", "TIMESTAMP", "TIME",
		"ENUM", "SET", "a string", "a binary string", "JSON", "a geometry", "VECTOR", "UUID", "INET4", "INET6",
	}
	return names[e.Kind]
}
