package store

import (
	"slices"
	"time"
)

const (
	// tierWidth is how many runs of like size become one.
	tierWidth = 4
	// Runs below smallRun versions are all of like size.
	smallRun = 4096
	// mostRuns bounds the runs between a full one and any cut.
	mostRuns = 12
	// Changes join the full run beside them once they are 1/foldShare of it, or 1/pausedShare in a pause.
	foldShare   = 4
	pausedShare = 32
	// After a fold, one that could wait does so for restShare times as long as that took.
	restShare = 3
	// endedPercent is how many ended versions a large full run may have for 100 rows.
	endedPercent = 20
)

// policy has the store's thresholds. Sizes are in versions.
type policy struct {
	// Below these, a fold or a new full run is not worth making.
	foldLeast, eraLeast int64
	// eraMost is how many ended versions any scan may pass over: so few cost less than another copy of the table.
	eraMost int64
	// mostHashed is how many keys DuckDB may be asked to hold in joins.
	mostHashed int64
	// leastJoined is the run of changes that is quicker to join than to merge with others.
	leastJoined int64
	// A table has paused, and then settled, after so long without a change.
	paused, settled time.Duration
}

// step is one merge: inputs are read, and the result takes the place of replaced.
type step struct {
	epoch *Epoch
	// brief is set for one that runs inside another.
	brief            bool
	inputs, replaced []*run
	lo, hi           Cut
	full             bool
	sieve            *sieve
}

// mood is what makes a merge worth more than its size says.
type mood struct {
	// rest asks for full runs only.
	rest bool
	// fresh tells that the last fold is long enough ago for one that could wait.
	fresh bool
	// quiet is the time since the last run was made.
	quiet time.Duration
}

// written returns the first runs, as far as they are in files and end by a committed cut.
func written(runs []*run, limit Cut) []*run {
	if end := slices.IndexFunc(runs, func(r *run) bool { return r.Hi > limit || r.memtable.Load() != nil }); end >= 0 {
		return runs[:end]
	}
	return runs
}

func (p policy) nextStep(runs []*run, limit Cut, mood mood) step {
	runs = written(runs, limit)
	first := slices.IndexFunc(runs, func(r *run) bool { return r.Full })
	if first < 0 {
		return tierStep(runs)
	}
	last := first
	for last+1 < len(runs) && runs[last+1].Full {
		last++
	}
	earlier, later := runs[:first], runs[last+1:]
	switch {
	case len(later) <= mostRuns && p.worthFolding(runs[last], later, mood):
		n, apart := p.portion(runs[last], later)
		inputs := runs[last : last+1+n]
		fold := step{inputs: inputs, replaced: inputs, lo: runs[last].Lo, hi: inputs[n].Hi, full: true}
		if apart {
			fold.replaced, fold.lo = inputs[1:], runs[last].Hi
		}
		return fold
	case len(earlier) <= mostRuns && p.worthFolding(runs[first], earlier, mood):
		nearestFirst := slices.Clone(earlier)
		slices.Reverse(nearestFirst)
		n, apart := p.portion(runs[first], nearestFirst)
		inputs := runs[first-n : first+1]
		fold := step{inputs: inputs, replaced: inputs, lo: inputs[0].Lo, hi: runs[first].Hi, full: true}
		if apart {
			fold.replaced, fold.hi = inputs[:n], runs[first].Lo
		}
		return fold
	}
	if tier := tierStep(later); len(tier.inputs) > 0 {
		return tier
	}
	if len(later) > 1 && mood.quiet >= p.settled && countVersions(later) < p.foldLeast {
		return step{inputs: later, replaced: later, lo: later[0].Lo, hi: later[len(later)-1].Hi}
	}
	return tierStep(earlier)
}

func countVersions(runs []*run) (n int64) {
	for _, r := range runs {
		n += r.versions()
	}
	return n
}

func (p policy) worthFolding(full *run, changes []*run, mood mood) bool {
	size, changed := full.versions(), countVersions(changes)
	switch {
	case len(changes) == 0:
		return false
	case mood.rest, changed >= max(size/foldShare, p.foldLeast):
		return true
	case size+changed < p.foldLeast:
		// A small table ends up as one file, and a tiny one is as quickly folded as its changes are merged.
		return mood.quiet >= p.settled || size+changed < min(smallRun, p.foldLeast/4) && len(changes) >= tierWidth-1
	}
	// A large table is folded early when it pauses, or before its changes grow too many for DuckDB's joins.
	return mood.fresh && (mood.quiet >= p.paused && changed >= max(size/pausedShare, p.foldLeast) || changed >= max(p.mostHashed/3, p.foldLeast))
}

// portion says how many of the changes beside a full run one fold takes, and whether they start a full run of their own.
// What bounds a query's cost by the table, however long its history, is the room that a full run has for ended versions.
func (p policy) portion(full *run, changes []*run) (n int, apart bool) {
	rows := full.versions() - full.ended()
	room := min(2*rows+p.eraLeast, max(p.eraMost, rows*endedPercent/100))
	fitting := func(room int64) (n int) {
		for ; n < len(changes) && room >= changes[n].ended(); n++ {
			room -= changes[n].ended()
		}
		return n
	}
	// A run that is nearly full is not worth writing again for a part of the changes.
	if n = fitting(room - full.ended()); n == len(changes) || n > 0 && full.ended() < room/2 {
		return n, false
	}
	return max(fitting(room), 1), full.ended() > 0
}

// tierStep picks the smallest neighbours of like size, or of any size if there are too many runs.
func tierStep(runs []*run) step {
	var best []*run
	for i := 0; i+tierWidth <= len(runs); i++ {
		window := runs[i : i+tierWidth]
		total := countVersions(window)
		alike := total < smallRun || !slices.ContainsFunc(window, func(r *run) bool { return r.versions() > total/2 })
		if (alike || len(runs) > mostRuns) && (best == nil || total < countVersions(best)) {
			best = window
		}
	}
	if best == nil {
		return step{}
	}
	return step{inputs: best, replaced: best, lo: best[0].Lo, hi: best[tierWidth-1].Hi}
}
