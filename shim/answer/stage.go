package answer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"shim/reconstruct/schema"
	"shim/sqlrewrite"
	"shim/sqlrewrite/syntax"
)

// staged is a SELECT that is ready to run, once the user proves to have the right.
type staged struct {
	inputs []input
	// key is nil for a plan that is not to be kept.
	key  *planKey
	plan *planned
	// needed are the inputs with just the rows that a join needs, once the interpreter has had its turn.
	needed []input
	// found has the rows of a plan that reads a handful by key, or the interpreter's result.
	found rows
	err   error
}

// stageDuringProbe hides the work of a small query behind its one round trip to the source.
func (r *request) stageDuringProbe(ctx context.Context) *staged {
	var st *staged
	if guess := r.likelyProbe(); guess != nil {
		r.probing = true
		if _, err := r.describeWhile(ctx, guess.sql, func() { st = r.stage(ctx) }); err == nil {
			r.passed = guess
		}
		r.probing = false
	}
	if st != nil && errors.Is(st.err, errMustAsk) {
		r.unstage(st)
		st = nil
	}
	if st == nil {
		st = r.stage(ctx)
	}
	return st
}

func (r *request) stage(ctx context.Context) *staged {
	st := &staged{key: r.planKey()}
	if st.key != nil {
		st.plan = r.plans.take(st.key)
	}
	if st.err = r.parse(st.plan); st.err != nil {
		return st
	}
	if st.inputs, st.err = r.open(ctx); st.err != nil {
		return st
	}
	isRepeat := st.plan != nil && r.expanded == nil && sameDefs(st.plan.defs, st.inputs)
	if !isRepeat {
		st.plan, st.err = r.planOrReuse(ctx, st.inputs)
	}
	switch {
	case st.err != nil:
	case st.plan.Path == sqlrewrite.ByKey && st.inputs[0].snapshot != nil:
		st.found = handful(ctx, st.inputs[0], st.plan.Plan)
	case isRepeat && r.probing && st.plan.ran && !r.syntax.Explain:
		st.interpret(ctx)
	}
	return st
}

// interpret gives the interpreter its turn, once.
func (st *staged) interpret(ctx context.Context) {
	if st.needed == nil {
		st.needed = append([]input{}, narrowed(ctx, st.inputs, st.plan.Plan)...)
		st.found = st.plan.interpret(ctx, st.needed)
		st.plan.ran = st.found != nil
	}
}

func (r *request) unstage(st *staged) {
	closeInputs(st.inputs)
	if st.key != nil && st.plan != nil && st.plan.lasting {
		st.key.sql = strings.Clone(st.key.sql)
		r.plans.keep(st.key, st.plan)
	}
}

// parse gives the plain SELECT to the translator, unless that has been done for the statement or for an earlier plan.
func (s *statement) parse(earlier *planned) (err error) {
	if s.tree != nil {
		return nil
	}
	var tree *sqlrewrite.Statement
	mode := s.settings.planning.Mode
	if earlier != nil {
		tree = earlier.tree
	} else if tree, err = sqlrewrite.Parse(strings.Clone(s.syntax.Plain.SQL), mode); err != nil { // a kept tree must not hold a longer text
		return err
	}
	// Instants are tied to the translator's tables by their order, so both must have seen the same.
	sameTable := func(theirs schema.Name, ours syntax.Table) bool { return theirs.Table == ours.Name.Table }
	if !slices.EqualFunc(tree.Tables, s.syntax.Tables, sameTable) || tree.Params != len(s.syntax.Plain.Holes) {
		return unsupported("this way of naming tables in a query of history")
	}
	s.tree, s.parsedIn = tree, mode
	return nil
}

func (r *request) planningSession() sqlrewrite.Session {
	session := r.settings.planning
	if session.DB = r.db; r.pins.byName != nil {
		session.ShownDB = r.shownDB()
	}
	return session
}

func (r *request) plan(ctx context.Context, inputs []input) (*planned, error) {
	params, err := r.plainParams()
	if err != nil {
		return nil, err
	}
	session, source := r.planningSession(), &watchedSource{source: r.planningSource(ctx)}
	session.Source = source
	p := &planned{tree: r.tree, defs: defsOf(inputs)}
	if p.Plan, err = cmp.Or(r.expanded, r.tree).Plan(&session, p.defs, params); err != nil {
		return nil, r.blameViews(ctx, inputs, err)
	}
	if p.lasting = !source.asked && r.expanded == nil && r.planKey() != nil; p.lasting {
		source.source = nil // which would keep the session's memory
	}
	return p, nil
}
