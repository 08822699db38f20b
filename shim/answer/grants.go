package answer

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
	"shim/reconstruct/schema/sqlerr"
)

// rights says what the user may SELECT from a table of some name, whether or not one exists.
type rights struct {
	whole   bool
	columns []string
}

func (r rights) any() bool { return r.whole || len(r.columns) > 0 }

func (r rights) covers(column string) bool {
	return r.whole || slices.ContainsFunc(r.columns, func(granted string) bool { return strings.EqualFold(granted, column) })
}

// allow tells whether a query may read those columns of a table.
func (r rights) allow(def *schema.Table, columns []int) bool {
	return r.any() && !slices.ContainsFunc(columns, func(i int) bool { return !r.covers(def.Columns[i].Name) })
}

// within returns what both allow.
func (r rights) within(other rights) rights {
	if r.whole {
		return other
	}
	return rights{columns: slices.DeleteFunc(slices.Clone(r.columns), func(column string) bool { return !other.covers(column) })}
}

// grantCache saves questions within one request.
type grantCache struct {
	// databases tells, of those asked about, whether the user may SELECT from all of it.
	databases map[string]bool
	shown     *grant.List
	// definers has the grants of the accounts that views read as.
	definers map[string]*grant.List
}

// rightsOn says what the user may read of the past of a name. Where the name
// means no table any more, its grants must not open one that the source keeps closed.
func (r *request) rightsOn(ctx context.Context, name schema.Name) (rights, error) {
	granted, err := r.grantedOn(ctx, name)
	heirs, vacant := r.history.Heirs(name)
	if err != nil || !vacant || !granted.any() {
		return granted, err
	}
	for _, heir := range heirs {
		inherited, err := r.rightsOn(ctx, heir)
		if err != nil {
			return rights{}, err
		}
		granted = granted.within(inherited)
	}
	if whole, err := r.readsDatabase(ctx, name.DB); whole || len(heirs) > 0 || r.isLocal() || err != nil {
		return granted, err
	}
	// If a view has taken the name, the grants are the view's, which may hide rows and values.
	switch _, err := r.describe(ctx, "SELECT 1 FROM "+name.Quoted()); {
	case !isVerdict(err):
		return rights{}, err
	case sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR):
		return granted, nil
	}
	return rights{}, nil
}

// grantedOn goes by the name alone, so it also serves for a table or column that was dropped.
func (r *request) grantedOn(ctx context.Context, name schema.Name) (rights, error) {
	if r.isLocal() {
		return r.localRights(name), nil
	}
	if whole, err := r.readsDatabase(ctx, name.DB); whole || err != nil {
		return rights{whole: whole}, err
	}
	shown, err := r.showGrants(ctx)
	if err != nil {
		return rights{}, err
	}
	return namedRights(shown, r.history.Fold(name)), nil
}

// readsDatabase asks for a table that does not exist. The source admits that only to those who could have read it.
func (r *request) readsDatabase(ctx context.Context, db string) (bool, error) {
	if r.isLocal() {
		return r.localReadsDatabase(db), nil
	}
	if whole, ok := r.grants.databases[db]; ok {
		return whole, nil
	}
	_, err := r.ask(ctx, "SELECT 1 FROM "+schema.Name{DB: db, Table: r.absent}.Quoted(), nil)
	if !isVerdict(err) {
		return false, err
	}
	if r.grants.databases == nil {
		r.grants.databases = map[string]bool{}
	}
	r.grants.databases[db] = sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_TABLE_NOT_LOCKED)
	return r.grants.databases[db], nil
}

// isAdministrator asks for RELOAD, the privilege behind FLUSH, or for SUPER.
func (r *request) isAdministrator(ctx context.Context) (bool, error) {
	shown, err := r.showGrants(ctx)
	return err == nil && (shown.Global("RELOAD") || shown.Global("SUPER")), err
}

// readsEverything tells whether no table is closed to the user.
func (r *request) readsEverything(ctx context.Context) (bool, error) {
	shown, err := r.showGrants(ctx)
	return err == nil && shown.Global("SELECT") && shown.Revoked("SELECT") == nil, err
}

// showGrants is for what the source cannot be asked: a table that is gone, and the privileges beside SELECT.
func (r *request) showGrants(ctx context.Context) (*grant.List, error) {
	if r.isLocal() {
		return r.localGrants(), nil
	}
	if r.grants.shown != nil {
		return r.grants.shown, nil
	}
	var lines []string
	_, err := r.ask(ctx, "SHOW GRANTS", func(cells [][]byte) error {
		lines = append(lines, r.settings.fromResults(string(cells[0])))
		return nil
	})
	if err == nil {
		r.grants.shown, err = r.readGrants(ctx, lines)
	}
	return r.grants.shown, err
}

func (r *request) readGrants(ctx context.Context, lines []string) (*grant.List, error) {
	shown, err := grant.Read(lines, func(sql string) (bool, error) {
		values, err := r.selectValues(ctx, sql)
		return err == nil && values[0].Text == "1", err
	})
	if err != nil {
		return nil, err
	}
	shown.Fold = r.history.Fold
	return shown, nil
}

// namedRights are those of the grants that name a table.
func namedRights(shown *grant.List, name schema.Name) (r rights) {
	r.whole, r.columns = shown.ByName("SELECT", name)
	return r
}
