package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"shim/reconstruct/schema"
	"shim/reconstruct/store/objects"
)

var (
	tableName = schema.Name{DB: "db", Table: "t"}
	dawn      = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func definition(key ...int) *schema.Table {
	column := func(name, declaration, collation string, nullable bool) schema.Column {
		return schema.Column{Name: name, Type: must(schema.ParseType(declaration, collation, schema.MySQL)), Nullable: nullable}
	}
	return &schema.Table{Name: tableName, Key: key, Columns: []schema.Column{
		column("id", "bigint", "", false), column("word", "varchar(20)", "utf8mb4_general_ci", false),
		column("note", "text", "utf8mb4_bin", true), column("n", "bigint", "", true), column("x", "double", "", true),
	}}
}

func show(row schema.Row) string {
	if row == nil {
		return "none"
	}
	cells := make([]string, len(row))
	for i, v := range row {
		if cells[i] = fmt.Sprint(v.Int, string(v.Bytes)); v.Null {
			cells[i] = "NULL"
		}
	}
	return strings.Join(cells, "|")
}

// world is a table on an imagined source, with all its past.
type world struct {
	random *rand.Rand
	def    *schema.Table
	ids    int
	// rows is by slot: a key, or for a table without one any of many places.
	rows    map[int]schema.Row
	commits []commit
}

type commit struct {
	changes []Change
	rows    map[int]schema.Row
	cut     Cut
	time    time.Time
}

func (w *world) newRow(slot int) schema.Row {
	r := w.random
	if len(w.def.Key) == 0 {
		slot %= max(w.ids/3, 1)
		r = rand.New(rand.NewPCG(uint64(slot), uint64(r.IntN(2))))
	}
	word := fmt.Sprint([]string{"w", "W"}[r.IntN(2)], slot%7)
	row := schema.Row{
		{Int: int64(slot - 5)}, {Bytes: []byte(word)}, {Bytes: []byte(fmt.Sprint("note", r.IntN(1+slot*slot/3000)))},
		{Int: []int64{0, math.MinInt64, math.MaxInt64, r.Int64N(9)}[r.IntN(4)]}, {Int: int64(math.Float64bits(r.NormFloat64()))},
	}
	if nulled := r.IntN(9); nulled >= 2 && nulled < len(row) {
		row[nulled] = schema.Value{Null: true}
	}
	return row
}

func (w *world) transact() {
	var changes []Change
	w.rows = maps.Clone(w.rows)
	for range w.random.IntN(2 + w.ids/[]int{2, 20}[w.random.IntN(2)]) {
		slot := w.random.IntN(w.ids)
		change := Change{Before: w.rows[slot]}
		if delete(w.rows, slot); change.Before == nil || w.random.IntN(4) > 0 {
			if other := w.random.IntN(w.ids); w.rows[other] == nil && w.random.IntN(5) == 0 {
				slot = other
			}
			change.After = w.newRow(slot)
			w.rows[slot] = change.After
		}
		changes = append(changes, change)
	}
	w.commit(changes)
}

type changer interface {
	Change(e *Epoch, before, after schema.Row) bool
}

// trial drives a store through a world's history, with everything else that can happen to a store in between.
type trial struct {
	*testing.T
	world
	dir       string
	fs        FS
	lake      objects.Bucket
	retention Retention
	store     *Store
	recorder  *Recorder
	// Commits from first to before next are recorded; those before saved are durable.
	first, next, saved int
	duck               *sql.DB
}

func (t *trial) options() Options {
	return Options{Dir: t.dir, MemoryLimit: 1 << 20, FS: t.fs, Lake: t.lake, CacheLimit: 1, Retention: t.retention, pace: quickPace}
}

func (t *trial) open() {
	t.store = must(OpenWriter(t.Context(), t.options()))
	t.store.policy = policy{foldLeast: 10, eraLeast: 10, eraMost: 30, mostHashed: int64(4 * t.ids), paused: time.Hour, settled: time.Hour}
	t.store.buffer = 1000 + t.ids*40
	t.recorder = t.store.Recorder()
}

// begin starts history just after the commit first.
func (t *trial) begin() {
	t.open()
	t.recorder.Commit(&Transaction{First: Install, Time: t.commits[t.first].time})
	t.commits[t.first].cut = Install
	t.store.Begin(tableName, Span{From: Install, Def: t.def, Epoch: NewEpoch(t.def, State{Began: Install, Confirmed: true})})
}

func (t *trial) epoch() *Epoch {
	span, _ := t.store.Current(tableName)
	return span.Epoch
}

func (t *trial) record(r *Recorder, to changer, i int) {
	entry := Transaction{ID: fmt.Sprint("0-1-", i), First: r.Next(), Time: t.commits[i].time, Tables: []TableCount{{Name: tableName}}}
	for _, change := range t.commits[i].changes {
		if !to.Change(t.epoch(), change.Before, change.After) {
			t.Fatalf("commit %d is taken for a drift", i)
		}
		entry.Tables[0].Add(change.Before, change.After)
		check(r.Spill(t.Context()))
	}
	r.Commit(&entry)
	t.commits[i].cut = entry.Last
}

func (t *trial) advance() {
	if t.next == len(t.commits) {
		t.transact()
	}
	t.record(t.recorder, t.recorder, t.next)
	t.next++
}

// install reads the table while it changes: each key at a moment of its own, unless there is no key.
func (t *trial) install() {
	for range t.random.IntN(3) {
		t.advance()
	}
	from := t.next - 1
	for range t.random.IntN(3) {
		t.advance()
	}
	b := t.store.NewBaseline(t.epoch())
	defer b.Close()
	for slot := range t.ids {
		moment := from
		if len(t.def.Key) > 0 {
			moment += t.random.IntN(t.next - from)
		}
		if row := t.commits[moment].rows[slot]; row != nil {
			check(b.Add(row))
		}
	}
	check(b.Finish(t.Context()))
	t.recorder.Seal(t.epoch())
	window := Window{From: t.commits[from].cut, To: t.store.Clock().Cut}
	t.advance()
	if drifts := must(t.store.Install(t.Context(), t.epoch(), b, window)); len(drifts) > 0 {
		t.Fatalf("the baseline drifts: %v", drifts)
	}
}

// rewind backfills some commits. The earliest stands for the prelude's opening mark.
func (t *trial) rewind() {
	if t.first == 0 {
		return
	}
	p := t.store.NewPrelude()
	defer p.Close()
	start := t.random.IntN(t.first)
	p.Commit(&Transaction{First: p.Start, Time: t.commits[start].time})
	t.commits[start].cut = p.Start
	for i := start + 1; i <= t.first; i++ {
		t.record(p.Recorder, p, i)
	}
	check(p.Finish(t.Context()))
	p.Publish([]Reach{{Name: tableName, Epoch: t.epoch(), From: p.Start}})
	t.first = start
	t.save()
}

func (t *trial) save() {
	check(t.recorder.Checkpoint([]byte("1")).Save(t.Context()))
	t.saved = t.next
}

func (t *trial) crash() {
	t.store.closeFiles()
	t.open()
	t.next = t.saved
}

func sorted(rows func(func(schema.Row, error) bool)) []string {
	var shown []string
	for row, err := range rows {
		check(err)
		shown = append(shown, show(row))
	}
	slices.Sort(shown)
	return shown
}

func (t *trial) expected(i int, keep func(schema.Row) bool) []string {
	var shown []string
	for _, row := range t.commits[i].rows {
		if keep == nil || keep(row) {
			shown = append(shown, show(row))
		}
	}
	slices.Sort(shown)
	return shown
}

func (t *trial) same(what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %d, want %d:\n%.600s\n%.600s", what, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (t *trial) pick() int { return t.first + t.random.IntN(t.next-t.first) }

func (t *trial) inspect() {
	i := t.pick()
	cut := must(t.store.CutAt(t.commits[i].time.Add(time.Millisecond)))
	view, covered := t.store.Read(tableName, cut)
	if view == nil {
		t.Fatalf("commit %d is not covered: %+v", i, covered)
	}
	defer view.Close()
	// A view outlives whatever is merged under it.
	if t.random.IntN(3) == 0 {
		t.compact()
	}
	// Each way to a lookup and to SQL has its turn.
	defer func() { t.store.cache = newBlockCache(1 << 20) }()
	t.store.cache, t.store.policy.mostHashed = newBlockCache(1<<(20*t.random.IntN(2))), int64(t.ids<<2>>t.random.IntN(4))
	t.same(fmt.Sprint("rows of commit ", i), sorted(view.Rows(t.Context())), t.expected(i, nil))
	t.store.policy.leastJoined = int64(t.random.IntN(2) * t.ids)
	query := must(view.SQL(t.Context()))
	t.same(fmt.Sprint("SQL of commit ", i), sorted(t.query(query)), t.expected(i, nil))
	if joins := strings.Count(query, " JOIN "); joins > 2 {
		t.Fatalf("commit %d takes %d joins, each of which costs DuckDB megabytes", i, joins)
	}
	for range 8 * min(len(t.def.Key), 1) {
		like, column := t.newRow(t.random.IntN(t.ids)), t.def.Key[0]
		t.same("lookup", sorted(view.Ranges(t.Context(), []schema.KeyRange{t.def.Leading(like[column : column+1])}, false)), t.expected(i, func(row schema.Row) bool {
			return strings.EqualFold(show(row[column:column+1]), show(like[column:column+1]))
		}))
		t.inspectRanges(view, i)
	}
	if from := t.pick(); from <= i {
		t.inspectChanges(view, from, i)
	}
	if found, ok, err := t.store.Find(fmt.Sprint("0-1-", i)); i > t.first && (!ok || err != nil || found.Last != t.commits[i].cut) {
		t.Fatalf("commit %d is found as %+v, %v", i, found, err)
	}
}

func (t *trial) query(query string) func(func(schema.Row, error) bool) {
	return func(yield func(schema.Row, error) bool) {
		rows := must(t.duck.Query(query))
		defer rows.Close()
		for rows.Next() {
			var id int64
			var word string
			var note sql.NullString
			var n sql.NullInt64
			var x sql.NullFloat64
			check(rows.Scan(&id, &word, &note, &n, &x))
			yield(schema.Row{
				{Int: id}, {Bytes: []byte(word)}, {Bytes: []byte(note.String), Null: !note.Valid},
				{Int: n.Int64, Null: !n.Valid}, {Int: int64(math.Float64bits(x.Float64)), Null: !x.Valid},
			}, nil)
		}
		check(rows.Err())
	}
}

// inspectChanges replays both the single changes and the net ones onto the earlier table.
func (t *trial) inspectChanges(view *View, from, to int) {
	images := 0
	for _, c := range t.commits[from+1 : to+1] {
		for _, change := range c.changes {
			images += min(len(change.Before), 1) + min(len(change.After), 1)
		}
	}
	for name, changes := range map[string]func(func(Change, error) bool){
		"changes": view.Changes(t.Context(), t.commits[from].cut, nil), "net": view.Net(t.Context(), t.commits[from].cut, nil),
	} {
		counts, seen := map[string]int{}, 0
		for _, row := range t.expected(from, nil) {
			counts[row]++
		}
		for change, err := range changes {
			check(err)
			seen += min(len(change.Before), 1) + min(len(change.After), 1)
			if counts[show(change.Before)]--; change.Before != nil && counts[show(change.Before)] < 0 {
				t.Fatalf("%s: %s is changed while it is not there", name, show(change.Before))
			}
			counts[show(change.After)]++
		}
		delete(counts, show(nil))
		var rows []string
		for _, row := range slices.Sorted(maps.Keys(counts)) {
			rows = append(rows, slices.Repeat([]string{row}, counts[row])...)
		}
		t.same(name, rows, t.expected(to, nil))
		if name == "changes" && seen != images {
			t.Fatalf("the changes have %d images, want %d", seen, images)
		}
	}
}

func (t *trial) inspectMatching() {
	like := t.newRow(t.random.IntN(t.ids))
	var found []string
	check(t.store.Matching(t.Context(), t.epoch(), []int{1}, like, func(row schema.Row) error {
		found = append(found, show(row))
		return nil
	}))
	slices.Sort(found)
	t.same("matching", slices.Compact(found), slices.Compact(t.expected(t.next-1, func(row schema.Row) bool {
		return strings.EqualFold(string(row[1].Bytes), string(like[1].Bytes))
	})))
}

func (t *trial) compact() {
	check(t.store.Compact(t.Context(), t.random.IntN(4) == 0, func(f Finding) { t.Fatalf("compaction finds %+v", f) }))
}

func TestStoreAgreesWithModel(t *testing.T) {
	duck := must(sql.Open("duckdb", ""))
	defer duck.Close()
	for seed := range 36 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			key := [][]int{{0}, {1, 0}, nil}[seed%3]
			trial := &trial{T: t, duck: duck, fs: unsynced{}, dir: t.TempDir() + "/it's [odd]*=1", world: world{
				random: rand.New(rand.NewPCG(uint64(seed), 0)), def: definition(key...), rows: map[int]schema.Row{},
				ids: []int{3, 12, 40, 40, 200, 7000}[min(seed/3%12/2, 5)],
			}}
			if seed%4 == 1 {
				trial.lake = objects.Folder(t.TempDir())
			}
			trial.run()
		})
	}
}

func (t *trial) run() {
	for range 1 + t.random.IntN(12) {
		t.transact()
	}
	t.first, t.next = len(t.commits)-1, len(t.commits)
	t.begin()
	defer func() { t.store.Close() }()
	if t.random.IntN(2) == 0 {
		t.rewind()
	}
	t.install()
	t.save()
	steps := []func(){t.advance, t.advance, t.advance, t.advance, t.save, t.save, t.compact, t.inspect, t.inspect, t.inspectMatching, t.rewind, t.crash}
	if t.lake != nil {
		steps = append(steps, t.ship, t.ship, t.move)
	}
	for range 80 - t.ids/140 {
		steps[t.random.IntN(len(steps))]()
	}
	t.save()
	check(t.store.Compact(context.Background(), true, func(f Finding) { t.Fatalf("compaction finds %+v", f) }))
	t.save()
	t.noStrays()
	t.crash()
	t.inspect()
}
