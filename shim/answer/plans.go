package answer

import (
	"math"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"shim/reconstruct/interpreter"
	"shim/reconstruct/schema"
	"shim/sqlrewrite"
)

// A dashboard repeats its queries, at any instant and on any connection of its pool, and
// planning one of a few rows takes longer than answering it. Rows and rights are read anew each time.

// planKey is all that a plan depends on, but for its tables.
type planKey struct {
	sql string
	// parsedIn differs from the session's mode if that has changed since a prepare.
	parsedIn sqlrewrite.Mode
	session  sqlrewrite.Session
}

// planned is a statement's plan for some definitions of its tables.
type planned struct {
	*sqlrewrite.Plan
	tree *sqlrewrite.Statement
	defs []*schema.Table
	// program is the plan for the interpreter, once it was compiled.
	program *interpreter.Program
	// ran tells that the interpreter has answered it, so no column that it reads is excluded from history.
	ran bool
	// lasting tells that the plan rests on nothing but its key and defs.
	lasting bool
	weight  int
}

func sameDefs(defs []*schema.Table, inputs []input) bool {
	return slices.EqualFunc(defs, inputs, func(def *schema.Table, in input) bool { return def == in.def })
}

func defsOf(inputs []input) []*schema.Table {
	defs := make([]*schema.Table, len(inputs))
	for i := range inputs {
		defs[i] = inputs[i].def
	}
	return defs
}

// The limits are in bytes.
const (
	maxPlannedText = 8 << 10
	maxPlanWeight  = 1 << 20
	maxPlansWeight = 8 << 20
)

// plans keeps the plans that were used last. A request takes its plan out, so that none is shared. Its tree can be, as planning never writes to one.
type plans struct {
	mu     sync.Mutex
	kept   *simplelru.LRU[planKey, *planned]
	weight int
}

func newPlans() *plans {
	all := &plans{}
	// Only a size below 1 is an error.
	all.kept, _ = simplelru.NewLRU(math.MaxInt, func(_ planKey, p *planned) { all.weight -= p.weight })
	return all
}

// take returns nil if there is none.
func (all *plans) take(key *planKey) *planned {
	all.mu.Lock()
	defer all.mu.Unlock()
	p, _ := all.kept.Peek(*key)
	all.kept.Remove(*key)
	return p
}

// keep takes a plan that has ended its work.
func (all *plans) keep(key *planKey, p *planned) {
	p.Forget()
	if p.weight = p.Weight(); p.program != nil && p.weight+p.program.Weight() <= maxPlanWeight {
		p.weight += p.program.Weight()
	} else {
		p.program = nil
	}
	if p.weight > maxPlanWeight {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.kept.Remove(*key)
	all.kept.Add(*key, p)
	for all.weight += p.weight; all.weight > maxPlansWeight; {
		all.kept.RemoveOldest()
	}
}

// planKey returns nil for a statement whose plan is not to be kept.
func (r *request) planKey() *planKey {
	if plain := &r.syntax.Plain; len(plain.SQL) > maxPlannedText || len(plain.Holes) > 0 || !r.readsOnlyPast() {
		return nil
	}
	key := &planKey{sql: r.syntax.Plain.SQL, parsedIn: r.parsedIn, session: r.planningSession()}
	if r.tree == nil {
		key.parsedIn = key.session.Mode
	}
	return key
}
