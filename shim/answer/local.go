package answer

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct"
	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
	"shim/reconstruct/schema/sqlerr"
)

// A local account's rights are its patterns, and the source is never asked about them.

func (h *handler) isLocal() bool { return h.session.Local != nil }

func (h *handler) localRights(name schema.Name) rights {
	return rights{whole: !name.IsSystem() && h.history.Matches(h.session.Local.Patterns, h.history.Fold(name))}
}

func (h *handler) localReadsDatabase(db string) bool {
	return h.history.MatchesAllOf(h.session.Local.Patterns, db)
}

// localGrants has no privilege of an administrator. A local account may see the definition of any view that it may read.
func (h *handler) localGrants() *grant.List {
	// Only a star fits a database without a name.
	if h.localReadsDatabase("") {
		return grant.Everywhere("SHOW VIEW", "SELECT")
	}
	return grant.Everywhere("SHOW VIEW")
}

// refuseLocal keeps a local account from all that changes history or reaches the source.
func (h *handler) refuseLocal(what string) error {
	if !h.isLocal() {
		return nil
	}
	return sqlerr.New(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "Access denied; a local account only reads history: %s takes an account of the source", what)
}

// mayListRepairs refuses a replica too, which does not have the journal.
func (h *handler) mayListRepairs() error {
	if err := h.refuseLocal("_shim.repairs"); err != nil || !h.history.Stored() {
		return err
	}
	return sqlerr.New(mysql.ER_OPTION_PREVENTS_STATEMENT, "a replica has no list of repairs: ask the shim that writes the history")
}

// present is `now` where the user has named no instant. A local account may never have a now, and gets what is stored.
func (r *request) present(ctx context.Context) (reconstruct.Point, error) {
	if r.isLocal() {
		return r.point(ctx, reconstruct.LatestTag)
	}
	return r.point(ctx, "now")
}
