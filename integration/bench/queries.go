package main

import (
	_ "embed"
	"fmt"
	"math"
	"strings"
	"time"

	"shim/integration/harness"
)

//go:embed workload/queries.sql
var queriesScript string

const (
	// slowOnSource is the time past which a query must not be slower on shim.
	slowOnSource = 50 * time.Millisecond
	// queryRounds is how often an analytic query is timed.
	queryRounds = 5
)

// queries compares the reports of queries.sql on history with the source's on its live tables.
func (b *bench) queries() {
	b.t.Logf("Running the reports")
	writer := b.source.Connect(b.t, db)
	// A commit to another table makes an instant that shim has not read yet, and leaves the store at rest.
	writer.Exec("CREATE TABLE ticks (id INT AUTO_INCREMENT PRIMARY KEY)")
	b.shim.Compact(b.t) // an earlier part has written
	var first, again, pinned, unseen, busy score
	for sql := range reports {
		times := b.raceReport(sql, queryRounds, func() { writer.Exec("INSERT INTO ticks VALUES ()") })
		first.add(times.first, times.source)
		again.add(times.again, times.source)
		pinned.add(times.pinned, times.source)
		unseen.add(times.unseen, times.source)
		b.compare(fmt.Sprint("report ", first.count), times.first, "live tables", times.source)
	}
	first.report(b, "reports, each at a new instant").target(10)
	again.report(b, "reports, repeated at that instant")
	pinned.report(b, "reports, in a pinned session").target(10)
	unseen.report(b, "reports, each a new text at a new instant")

	// A hundredth of the rows change, which is too few to be folded in, and ten more before each query.
	next := b.orders / 10
	commit := func(transactions int) {
		writer.Exec(fmt.Sprintf("CALL churn(%d, %d)", next, next+transactions))
		next += transactions
	}
	commit(b.orders / 1000)
	for sql := range reports {
		times := b.raceReport(sql, repeats, func() { commit(1) })
		busy.add(times.first, times.source)
	}
	busy.report(b, "reports, just after changes")
	b.shim.Compact(b.t)
}

func reports(yield func(string) bool) {
	for line := range strings.Lines(queriesScript) {
		if !strings.HasPrefix(line, "--") && !yield(strings.TrimSuffix(strings.TrimSpace(line), ";")) {
			return
		}
	}
}

// reportTimes are the source's, and shim's: at an instant that it has not read yet, at the same again,
// in a session that is pinned to a new one, and for a text of which it can have kept nothing.
type reportTimes struct{ first, again, pinned, unseen, source figure }

// raceReport makes each new instant with a commit, which is not timed.
func (b *bench) raceReport(sql string, rounds int, commit func()) reportTimes {
	ours, pinned, theirs := b.shim.Connect(b.t, db), b.shim.Connect(b.t, db), b.source.Connect(b.t, db)
	defer ours.Close()
	defer pinned.Close()
	defer theirs.Close()
	theirs.Exec("SET sort_buffer_size = 128 << 20") // so that it sorts in memory
	var instant, unseen string
	advance := func() {
		commit()
		instant = harness.Quote(b.source.Instant(b.t))
		unseen = strings.Replace(sql, " ", " /* "+instant+" */ ", 1)
		ours.Sync() // the save that a still younger instant waits for is timed in the states
	}
	// The rows are compared right after the source's turn, so each of shim's follows one of the source's.
	var got, gotAgain, want *harness.Result
	source := func() { want = theirs.Query(sql) }
	compare := func() { b.requireSameRows(sql, want, got) }
	times := race(rounds,
		advance, func() { got = ours.Query(sql + " AS OF " + instant) }, func() { gotAgain = ours.Query(sql + " AS OF " + instant) },
		source, func() {
			compare()
			b.requireSameRows(sql, want, gotAgain)
			advance()
			pinned.Exec("SET as_of = " + instant)
		},
		func() { got = pinned.Query(sql) }, source, func() {
			compare()
			advance()
		},
		func() { got = ours.Query(unseen + " AS OF " + instant) }, source, compare)
	return reportTimes{first: times[1], again: times[2], source: times[3], pinned: times[5], unseen: times[8]}
}

func (b *bench) requireSameRows(sql string, want, got *harness.Result) {
	if difference := harness.DiffRows(want, got); difference != "" {
		b.t.Fatalf("%s: %s", sql, difference)
	}
}

// score sums up the times of many queries.
type score struct {
	logRatios     float64
	count, slower int
}

func (s *score) add(ours, theirs figure) {
	s.count++
	if s.logRatios += math.Log(theirs.Amount / ours.Amount); theirs.Amount > slowOnSource.Seconds() && ours.Amount > theirs.Amount {
		s.slower++
	}
}

func (s *score) report(b *bench, work string) *result {
	b.note(fmt.Sprintf("%s: slower, of those over %v", work, slowOnSource), quantity(float64(s.slower), "reports"))
	return b.ratio(work, "live tables", math.Exp(s.logRatios/float64(s.count)))
}
