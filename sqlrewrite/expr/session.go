package expr

import (
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
)

// Source is the session on the source, for what only it knows.
type Source interface {
	// Evaluate returns the value of an expression that reads no table.
	Evaluate(sql string) (Evaluated, error)
	// Zone returns the time zone of a name, or nil if the source knows none.
	Zone(name string) (*time.Location, error)
	// Now returns the value of NOW(), the same each time.
	Now() (time.Time, error)
}

// Evaluated is a value of the source's.
type Evaluated struct {
	// Text is in the character set of Collation.
	Text      []byte
	Null      bool
	Field     schema.Field
	Collation string
	// Coercibility is what the function of that name gives.
	Coercibility int
}

func (b *Builder) statementTime() time.Time {
	if b.Source == nil || b.err != nil {
		return b.Now
	}
	now, err := b.Source.Now()
	if err != nil {
		b.Fail(err)
	}
	return now
}

// Setting returns a system variable as text, or its default where there is no source to ask.
func (b *Builder) Setting(name, byDefault string) string {
	if b.Source == nil || b.err != nil {
		return byDefault
	}
	v, err := b.Source.Evaluate("@@" + name)
	if err != nil {
		b.Fail(err)
	}
	return string(v.Text)
}

// FromSource returns the value that an expression has in the session: a variable, or a function such as USER().
func (b *Builder) FromSource(sql string) Expr {
	if b.Source == nil {
		return b.Refuse("%.80s, which only the source knows", sql)
	}
	v, err := b.Source.Evaluate(sql)
	if err != nil {
		return b.Fail(err)
	}
	e, value := Expr{coercibility: numeric}, schema.Value{Null: v.Null}
	switch v.Field.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		e.Type = integerType(v.Field.Flags&mysql.UNSIGNED_FLAG != 0)
	case mysql.MYSQL_TYPE_DOUBLE:
		if e.Kind = schema.Double; v.Field.Decimals < notFixed {
			return b.Refuse("%.80s, a float that the source prints rounded", sql)
		}
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		if v.Null {
			return b.Refuse("%.80s, a DECIMAL that is NULL", sql)
		}
		// Its type has more digits than it prints.
		e = b.DecimalLiteral(string(v.Text))
		e.param = true
		return e
	default:
		rank, ok := map[int]coercibility{2: implicit, 3: system}[v.Coercibility]
		if v.Coercibility == 5 && b.ranksCasts() {
			rank, ok = variable, true
		}
		if !ok {
			return b.Refuse("%.80s, whose collation has a rank that shim does not know", sql)
		}
		value.Bytes = v.Text
		return constant(textResult(v.Collation, int64(len(value.Bytes)), rank), value)
	}
	if !v.Null {
		if value, err = e.Parse(v.Text, b.Zone); err != nil {
			return b.Refuse("%.80s, whose value is %.40q", sql, v.Text)
		}
	}
	return constant(e, value)
}

// SystemName returns a name as DATABASE() gives it: NULL if it is empty.
func (b *Builder) SystemName(name string) Expr {
	return constant(textResult("utf8mb3_general_ci", int64(len(name)), system), schema.Value{Bytes: []byte(name), Null: name == ""})
}
