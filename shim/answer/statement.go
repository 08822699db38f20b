package answer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct"
	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqlerr"
	"shim/shim/wire"
	"shim/sqlrewrite"
	"shim/sqlrewrite/syntax"
)

// statement is what stays the same from one execution to the next.
type statement struct {
	*handler
	syntax *syntax.Statement
	// db is the current database when the statement was read, as for the source's prepared statements.
	db string
	// tree is a Select's, once parsed in some mode.
	tree     *sqlrewrite.Statement
	parsedIn sqlrewrite.Mode
	// fields are those announced by a prepare.
	fields []schema.Field
	// foundPoint tells that an execution looked up one integer key.
	foundPoint bool
	lastPlan   *pointPlan
}

// request is one execution of a statement.
type request struct {
	*statement
	params []wire.Param
	reply  *wire.Reply
	// pin is the session's, or that of the database which a Metadata statement names. It is nil for neither.
	pin *pin
	// now is the source's clock, read once.
	now time.Time
	// sessionNow is the value of NOW(), once a plan has asked for it.
	sessionNow time.Time
	// points has each instant by its text, so that one spelling is one point.
	points map[string]reconstruct.Point
	grants grantCache
	// passed is the probe that the source has let through for this request.
	passed *probe
	// probing tells that the connection to the source is busy with that probe.
	probing bool
	// expanded is tree with the views of this instant, or nil if it has none.
	expanded *sqlrewrite.Statement
	// sent tells that a procedure has written a result set.
	sent bool
}

func (s *statement) newRequest(params []wire.Param, reply *wire.Reply) *request {
	return &request{statement: s, params: params, reply: reply, pin: s.pins.current(), now: s.history.Now()}
}

func (s *statement) run(ctx context.Context, params []wire.Param, reply *wire.Reply) error {
	defer s.timed(time.Now())
	if err := s.session.Suspended(); err != nil {
		return err
	}
	if len(params) != s.syntax.Params {
		return sqlerr.New(mysql.ER_PARSE_ERROR, "You have an error in your SQL syntax: a ? needs a prepared statement")
	}
	if err := s.readSettings(ctx); err != nil {
		return err
	}
	defer s.tidy(ctx)
	if s.kind() != syntax.Session {
		s.found = found{ours: true}
	}
	switch r := s.newRequest(params, reply); s.kind() {
	case syntax.Call:
		return r.call(ctx)
	case syntax.ShowCreate:
		return r.showCreate(ctx)
	case syntax.Use:
		if err := r.use(ctx, s.syntax.Database); err != nil {
			return err
		}
		return reply.OK(wire.Outcome{Database: s.syntax.Database})
	case syntax.SetPin:
		return r.setPin(ctx)
	case syntax.Session:
		return r.askWithFacts(ctx)
	case syntax.Ignored:
		return reply.OK(wire.Outcome{})
	case syntax.Metadata:
		if err := r.pinToNamed(ctx); err != nil {
			return err
		}
		return r.metadata(ctx)
	default:
		return r.queryInTime(ctx)
	}
}

// kind counts a SELECT of information_schema alone as Metadata.
func (s *statement) kind() syntax.Kind {
	if s.syntax.OnlyCatalog {
		return syntax.Metadata
	}
	return s.syntax.Kind
}

// pinToNamed moves a Metadata request to the instant of the database that it names, if that has one.
func (r *request) pinToNamed(ctx context.Context) (err error) {
	switch at := r.syntax.At; {
	case at == nil:
	case at.Database == "":
		err = unsupported("an instant in this statement: SET as_of first")
	default:
		r.pin, err = r.pinOf(ctx, at.Database)
	}
	return err
}

// answerAs answers with a SELECT of shim's making, as a session at the request's pin would.
func (r *request) answerAs(ctx context.Context, sql string) error {
	parsed := syntax.Scope{Pinned: true}.Parse(sql, r.settings.lexing)
	if parsed.Refusal != nil {
		return parsed.Refusal
	}
	parsed.TimeLimit, parsed.RowLimit = r.syntax.TimeLimit, r.syntax.RowLimit
	inner := *r
	inner.statement, inner.params = &statement{handler: r.handler, syntax: parsed, db: r.db}, nil
	return inner.queryInTime(ctx)
}

// selectLimit is the most rows of a statement without a LIMIT.
func (s *statement) selectLimit() uint64 { return *cmp.Or(s.syntax.RowLimit, &s.settings.selectLimit) }

// queryInTime is query under the session's limit on the time of a SELECT.
func (r *request) queryInTime(ctx context.Context) error {
	limit := *cmp.Or(r.syntax.TimeLimit, &r.settings.timeLimit)
	if limit == 0 || r.syntax.Into != nil && r.session.Flavor == schema.MySQL {
		return r.query(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := r.query(limited)
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		return err
	}
	if r.session.Flavor == schema.MariaDB {
		return &mysql.MyError{Code: sqlerr.StatementTimeout, State: "70100", Message: "Query execution was interrupted (max_statement_time exceeded)"}
	}
	return sqlerr.New(sqlerr.QueryTimeout, "Query execution was interrupted, maximum statement execution time exceeded")
}

func (s *statement) prepare(ctx context.Context) (err error) {
	if err := s.session.Suspended(); err != nil {
		return err
	}
	defer s.tidy(ctx)
	switch r := s.newRequest(nil, nil); s.kind() {
	case syntax.Metadata:
		if err = r.pinToNamed(ctx); err == nil {
			s.fields, err = r.metadataFields(ctx)
		}
	case syntax.Select:
		s.fields, err = r.foreseeFields(ctx)
	case syntax.Session:
		if s.fields, err = r.describe(ctx, s.syntax.Plain.SQL); err != nil {
			s.fields, err = r.describe(ctx, s.syntax.WithFacts(r.fact))
		}
	case syntax.Use:
		err = mysql.NewDefaultError(mysql.ER_UNSUPPORTED_PS)
	default:
	}
	return err
}

func (s *statement) Describe() (params int, columns []schema.Field) { return s.syntax.Params, s.fields }

func (s *statement) Execute(ctx context.Context, params []wire.Param, reply *wire.Reply) error {
	return s.forClient(s.run(ctx, params, reply))
}

func (s *statement) Close() {}

// qualify completes a table's name with the current database.
func (s *statement) qualify(name schema.Name) (schema.Name, error) {
	if name.DB == "" {
		name.DB = s.db
	}
	if name.DB == "" {
		return name, mysql.NewDefaultError(mysql.ER_NO_DB_ERROR)
	}
	return s.history.Fold(name), nil
}

// leaveToMariaDB gives wire.ErrLive unless FOR SYSTEM_TIME stands on a table
// that MariaDB does not version. It can stand on a view of a versioned table, too.
func (s *statement) leaveToMariaDB(ctx context.Context) error {
	var ours, theirs bool
	for _, table := range s.syntax.Tables {
		name, err := s.qualify(table.Name)
		if err != nil || !table.SystemTime {
			continue
		}
		kind, err := s.tableType(ctx, name)
		if err != nil {
			return err
		}
		// A table that the user cannot see must be refused alike, whether or not it has history.
		if kind == "BASE TABLE" || kind == "" && s.syntax.Kind != syntax.Other {
			ours = true
		} else {
			theirs = true
		}
	}
	switch {
	case !ours:
		return wire.ErrLive
	case theirs:
		return unsupported("FOR SYSTEM_TIME on a table that MariaDB versions and on one that it does not, in one statement")
	}
	return nil
}

func (s *statement) tableType(ctx context.Context, name schema.Name) (string, error) {
	// While history is closed, the source alone tells which statements are its own.
	if closed := s.session.Suspended(); closed != nil {
		if s.isLocal() {
			return "", closed
		}
	} else if def := s.history.Definition(name); def != nil && def.Versioned && (!s.isLocal() || s.localRights(name).whole) {
		return "SYSTEM VERSIONED", nil
	}
	if s.isLocal() {
		return "BASE TABLE", nil
	}
	values, err := s.selectValues(ctx, "SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = "+
		schema.TextLiteral(name.DB)+" AND TABLE_NAME = "+schema.TextLiteral(name.Table)+" LIMIT 1")
	if err != nil {
		return "", err
	}
	return values[0].Text, nil
}

// readsOnlyPast tells whether the source has a table for each of the statement's.
func (s *statement) readsOnlyPast() bool {
	return !slices.ContainsFunc(s.syntax.Tables, func(t syntax.Table) bool { return t.Source != syntax.Past })
}
