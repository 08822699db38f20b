package answer

import (
	"fmt"
	"testing"

	"shim/reconstruct/schema"
	"shim/sqlrewrite"
)

func planOf(t *testing.T, sql string) (*planKey, *planned) {
	t.Helper()
	tree, err := sqlrewrite.Parse(sql, sqlrewrite.Mode{})
	if err != nil {
		t.Fatal(err)
	}
	key := &planKey{sql: sql, session: sqlrewrite.Session{Flavor: schema.MySQL, Charset: utf8mb4, Collation: "utf8mb4_general_ci"}}
	p := &planned{tree: tree, defs: []*schema.Table{{Columns: []schema.Column{schema.TextColumn("s")}}}}
	if p.Plan, err = tree.Plan(&key.session, p.defs, nil); err != nil {
		t.Fatal(err)
	}
	return key, p
}

func TestAKeptPlanServesOneRequestAtATime(t *testing.T) {
	all := newPlans()
	key, p := planOf(t, "SELECT LENGTH(s) FROM t")
	all.keep(key, p)
	if first, second := all.take(key), all.take(key); first != p || second != nil || all.weight != 0 {
		t.Errorf("got %p and %p, leaving %d bytes; want %p alone", first, second, all.weight, p)
	}
}

func TestKeptPlansHoldBoundedMemory(t *testing.T) {
	all := newPlans()
	var keys []*planKey
	for i := range 2000 {
		key, p := planOf(t, fmt.Sprintf("SELECT INSTR(s, REPEAT('x', %d)) FROM t", 10_000+i))
		all.keep(key, p)
		keys = append(keys, key)
	}
	if held := all.kept.Len() * 10_000; held > maxPlansWeight || all.take(keys[0]) != nil || all.take(keys[len(keys)-1]) == nil {
		t.Errorf("%d plans are kept, or not the latest", all.kept.Len())
	}
	key, p := planOf(t, "SELECT s REGEXP '(a{30}){30}' FROM t")
	if all.keep(key, p); all.take(key) != nil {
		t.Error("a compiled regular expression is kept")
	}
}
