package answer

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqlerr"
	"shim/sqlrewrite"
	"shim/sqlrewrite/syntax"
)

// authorize checks the user's right to every column that a plan reads.
func (r *request) authorize(ctx context.Context, inputs []input, plan *sqlrewrite.Plan) (err error) {
	for i, in := range inputs {
		switch {
		case in.within != nil: // with its view
		case in.view != nil:
			err = r.authorizeView(ctx, inputs, plan, i)
		case r.syntax.Tables[i].Source == syntax.Past:
			err = r.authorizeColumns(ctx, in.name, in.def, plan.Reads[i])
		case in.versions != nil:
			err = r.authorizeVersions(ctx, in, plan.Reads[i])
		case in.diff != nil:
			err = in.diff.authorize(plan.Reads[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// authorizeColumns checks that the user may now SELECT those columns of a past table.
// It names them to the source itself, rather than trusting the source to read
// the user's statement against the same definition as we did.
func (r *request) authorizeColumns(ctx context.Context, name schema.Name, def *schema.Table, columns []int) error {
	if err := r.hidden(ctx, name); err != nil {
		return err
	}
	// The source would judge a vacant name by whatever view has it now.
	if _, vacant := r.history.Heirs(name); !vacant && !r.isLocal() {
		if passed, err := r.passesProbe(ctx, name, def, columns); passed || err != nil {
			return err
		}
	}
	// The table or a column may be gone, and then only the grants can tell.
	rights, err := r.rightsOn(ctx, name)
	if err == nil && !rights.allow(def, columns) {
		return r.denied(name)
	}
	return err
}

func (r *request) passesProbe(ctx context.Context, name schema.Name, def *schema.Table, columns []int) (bool, error) {
	p := r.unhidden[name]
	if p == nil || p.def != def || !slices.Equal(p.columns, columns) {
		p = newProbe(name, def, columns)
		r.unhidden[name] = p
	}
	if p == r.passed {
		return true, nil
	}
	_, err := r.describe(ctx, p.sql)
	if !isVerdict(err) {
		return false, err
	}
	return err == nil, nil
}

// probe is a statement that needs exactly the right to some columns.
type probe struct {
	def     *schema.Table
	columns []int
	sql     string
}

func newProbe(name schema.Name, def *schema.Table, columns []int) *probe {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = schema.Quote(def.Columns[column].Name)
	}
	if len(list) == 0 {
		list = []string{"1"}
	}
	return &probe{def: def, columns: columns, sql: "SELECT " + strings.Join(list, ",") + " FROM " + name.Quoted()}
}

// likelyProbe guesses that a query of one table needs the same probe as the last
// one. It gives nil for a query that cannot be staged without asking the source.
func (s *statement) likelyProbe() *probe {
	if len(s.syntax.Tables) != 1 || !s.readsOnlyPast() {
		return nil
	}
	table := s.syntax.Tables[0]
	instant := s.instantOf(table)
	name, err := s.qualify(table.Name)
	if _, isParam := instant.Param(); err != nil || !isParam && !instant.IsString {
		return nil
	}
	return s.unhidden[name]
}

// hidden refuses a name that is also that of one of the session's temporary
// tables. The source checks no privilege on those, so it would pass any probe.
func (h *handler) hidden(ctx context.Context, name schema.Name) error {
	if _, known := h.unhidden[name]; known || h.isLocal() {
		return nil
	}
	create, err := h.liveCreate(ctx, name)
	switch {
	case strings.HasPrefix(create, "CREATE TEMPORARY"):
		return unsupported("reading history under a name that a temporary table hides: DROP TEMPORARY TABLE %s", name.Quoted())
	case err != nil && !sqlerr.Denied(err) && !sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_TABLE_NOT_LOCKED):
		return err
	}
	if h.unhidden == nil || len(h.unhidden) >= maxUnhidden {
		h.unhidden = map[schema.Name]*probe{}
	}
	h.unhidden[name] = nil
	return nil
}

const maxUnhidden = 1000

// liveCreate returns what a name means to the session. Unlike MySQL's
// information_schema, SHOW does not give an open transaction its snapshot.
func (h *handler) liveCreate(ctx context.Context, name schema.Name) (create string, err error) {
	_, err = h.ask(ctx, "SHOW CREATE TABLE "+name.Quoted(), func(cells [][]byte) error {
		if len(cells) > 1 {
			create = h.settings.fromResults(string(cells[1]))
		}
		if !strings.HasPrefix(create, "CREATE ") {
			return errors.New("cannot read the source's reply to SHOW CREATE TABLE: SET NAMES utf8mb4")
		}
		return nil
	})
	return create, err
}

// denied is the source's error 1142. It names no column, since the user may not know of it.
func (h *handler) denied(name schema.Name) error {
	return sqlerr.New(mysql.ER_TABLEACCESS_DENIED_ERROR, "SELECT command denied to user %s for table '%s'", h.quotedAccount(), name.Table)
}

func (h *handler) deniedColumn(name schema.Name, column string) error {
	return sqlerr.New(mysql.ER_COLUMNACCESS_DENIED_ERROR, "SELECT command denied to user %s for column '%s' in table '%s'",
		h.quotedAccount(), column, name.Table)
}

func (h *handler) quotedAccount() string {
	account := h.settings.account
	at := max(strings.LastIndexByte(account, '@'), 0)
	return "'" + account[:at] + "'@'" + strings.TrimPrefix(account[at:], "@") + "'"
}
