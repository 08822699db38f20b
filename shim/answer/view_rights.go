package answer

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
	"shim/reconstruct/schema/sqlerr"
	"shim/sqlrewrite"
)

// A view has the definition, the definer and the security of its time. All accounts have the rights of today.

// authorizeView checks one of the statement's own views, and all that lies within it.
func (r *request) authorizeView(ctx context.Context, inputs []input, plan *sqlrewrite.Plan, table int) error {
	top := inputs[table]
	inside := func(in input) bool { return in.within != nil && in.within.outermost() == top.view }
	if err := r.hidden(ctx, top.name); err != nil {
		return err
	}
	if !r.isLocal() && !r.syntax.Explain {
		// Where nothing has changed, the source can judge. Capture must have seen all that the probe did.
		_, verdict := r.describe(ctx, newProbe(top.name, top.def, plan.Reads[table]).sql)
		if !isVerdict(verdict) {
			return verdict
		}
		delete(r.points, "now")
		changed := func(in input) bool {
			if in.view == nil {
				return inside(in) && r.history.Definition(in.name) == nil
			}
			return (in.view == top.view || inside(in)) && !r.isAsToday(ctx, in)
		}
		if !isCircumstance(verdict) && !slices.ContainsFunc(inputs, changed) {
			return verdict
		}
	}
	if err := r.authorizeByGrants(ctx, top, plan.Reads[table]); err != nil {
		return err
	}
	for i, in := range inputs {
		if !inside(in) {
			continue
		}
		err := r.authorizeByGrants(ctx, in, plan.Reads[i])
		switch {
		case !sqlerr.Denied(err):
		case r.syntax.Explain:
			err = mysql.NewDefaultError(mysql.ER_VIEW_NO_EXPLAIN)
		case r.isLocal():
			err = invalidView(top.view)
		default:
			err = r.authorizeDefiner(ctx, in, plan.Reads[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// authorizeByGrants checks the user's own right to a table or a view.
func (r *request) authorizeByGrants(ctx context.Context, in input, reads []int) error {
	if in.view == nil {
		return r.authorizeColumns(ctx, in.name, in.def, reads)
	}
	rights, err := r.grantedOn(ctx, in.name)
	if err != nil {
		return err
	}
	// If a table has taken the name, the grants are the table's.
	if r.history.Definition(in.name) != nil {
		rights.columns = nil
		if rights.whole, err = r.readsDatabase(ctx, in.name.DB); err != nil {
			return err
		}
	}
	if !rights.allow(in.def, reads) {
		return r.denied(in.name)
	}
	return nil
}

// authorizeDefiner checks the account that reads on the user's behalf: that of the nearest view with SQL SECURITY DEFINER.
func (r *request) authorizeDefiner(ctx context.Context, in input, reads []int) error {
	view := in.within
	for view != nil && view.Invoker {
		view = view.within
	}
	if view == nil {
		return invalidView(in.within.outermost())
	}
	shown := r.grants.definers[view.Definer]
	if shown == nil {
		lines, err := r.history.DefinerGrants(ctx, view.View)
		if !isVerdict(err) {
			return err
		}
		// An account that is gone, or that shim cannot ask about, has no rights.
		if shown, err = r.readGrants(ctx, lines); err != nil {
			return err
		}
		if r.grants.definers == nil {
			r.grants.definers = map[string]*grant.List{}
		}
		r.grants.definers[view.Definer] = shown
	}
	if !r.definerRights(shown, in.name, in.view != nil).allow(in.def, reads) {
		return invalidView(view.outermost())
	}
	return nil
}

// definerRights is rightsOn for an account that the source cannot be asked as.
func (r *request) definerRights(shown *grant.List, name schema.Name, wasView bool) rights {
	granted := rights{whole: shown.OnDatabase("SELECT", name.DB)}
	heirs, vacant := r.history.Heirs(name)
	if wasView {
		heirs, vacant = nil, r.history.Definition(name) != nil
	}
	// The grants on a name that has changed hands may be its new owner's.
	if !granted.whole && (!vacant || len(heirs) > 0) {
		granted = namedRights(shown, name)
	}
	for _, heir := range heirs {
		granted = granted.within(r.definerRights(shown, heir, false))
	}
	return granted
}
