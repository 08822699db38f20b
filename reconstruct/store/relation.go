package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"shim/reconstruct/schema"
)

// SQL returns the view as a DuckDB SELECT with columns c0, c1, ... in stored form.
// It holds until the view is closed. A caller that names the columns that it reads may read no others but the key's.
func (v *View) SQL(ctx context.Context, reads ...int) (string, error) {
	runs := v.byPrecedence()
	merged := v.toMerge(runs)
	var files []*file
	if merged > 0 && merged < len(runs) {
		changes, err := v.mergeChanges(ctx, runs[:merged])
		if errors.Is(err, errTooMany) {
			merged = len(runs)
		} else if files = append(files, changes); err != nil {
			return "", err
		}
	}
	if merged == len(runs) {
		f, err := v.writeTemporary(func(emit func(*version) error) error {
			_, err := v.alive(ctx, keyRange{}, emit)
			return err
		})
		if err != nil {
			return "", err
		}
		return f.selectColumns(reads), nil
	}
	for _, r := range runs[merged:] {
		f, err := v.fileOf(ctx, r, reads)
		if err != nil {
			return "", err
		}
		files = append(files, f)
	}
	return v.join(files, reads), nil
}

// toMerge says how many of the first runs Go must merge. That takes longer than DuckDB's joins,
// but no memory: each join holds its keys, and several megabytes however few they are.
func (v *View) toMerge(runs []*run) int {
	last, most := len(runs)-1, v.store.policy.mostHashed
	switch {
	case last < 0 || last == 0 && (runs[0].Full || !v.layout.keyless()):
		return 0
	case v.layout.keyless():
		return len(runs) // DuckDB cannot count copies across runs
	}
	changes, nearer := countVersions(runs[:last]), countVersions(runs[:last-1])
	switch {
	// Most keys have two versions in a run, before and after.
	case changes > 3*most:
		return len(runs)
	// Each run is joined against the keys of all before it.
	case changes+nearer > most, last > 1 && runs[last-1].versions() < v.store.policy.leastJoined:
		return last
	case last > 2:
		return last - 1
	}
	return 0
}

var errTooMany = errors.New("too many keys have changed for a join")

// mergeChanges writes one version for each key of some runs, so that its cost follows them and not the table.
func (v *View) mergeChanges(ctx context.Context, runs []*run) (*file, error) {
	most := v.store.policy.mostHashed
	return v.writeTemporary(func(emit func(*version) error) error {
		var kept keptRow
		return walk(ctx, runs, keyRange{}, nil, func(key []byte, group []*head) error {
			if most--; most < 0 {
				return errTooMany
			}
			// If none is alive, any says that the key has no row.
			deciding := version{key: key}
			for _, h := range group {
				err := h.each(key, func(version *version) error {
					if h == group[0] && (deciding.row == nil || version.aliveAt(v.cut)) {
						deciding.from, deciding.to, deciding.row = version.from, version.to, kept.keep(version.row)
					}
					return nil
				})
				if err != nil {
					return err
				}
			}
			return emit(&deciding)
		})
	})
}

// join takes each key from the first file that has it.
func (v *View) join(files []*file, reads []int) string {
	var selects, decided []string
	for _, f := range files {
		sql := f.selectColumns(reads) + " AS v"
		if len(decided) > 0 {
			sql += " ANTI JOIN (" + strings.Join(decided, " UNION ALL ") + ") AS d USING (" + v.layout.keyList() + ")"
		}
		selects = append(selects, sql+f.whereAlive(v.cut))
		decided = append(decided, "SELECT "+v.layout.keyList()+" FROM "+f.source())
	}
	slices.Reverse(selects)
	return strings.Join(selects, " UNION ALL ")
}

// deciders tells which of _from and _to a scan must read: not what holds for all the file's versions.
func (f *file) deciders(cut Cut) (from, to bool) {
	return f.asked(cut) < f.until()-1, f.Open < f.Versions
}

func (f *file) whereAlive(cut Cut) string {
	var conditions []string
	from, to := f.deciders(cut)
	if from {
		conditions = append(conditions, fmt.Sprint("_from <= ", f.asked(cut)))
	}
	if to {
		conditions = append(conditions, fmt.Sprint("_to > ", f.asked(cut)))
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// byPrecedence orders the deciding runs so that the first to have a key is right about it: nearest the cut first.
func (v *View) byPrecedence() []*run {
	runs := slices.DeleteFunc(slices.Clone(v.runs), func(r *run) bool { return r.memtable.Load() == nil && r.file.Load() == nil })
	if v.runs[0].Full {
		slices.Reverse(runs)
	}
	return runs
}

func (v *View) fileOf(ctx context.Context, r *run, reads []int) (f *file, err error) {
	if m := r.memtable.Load(); m != nil {
		return v.writeTemporary(func(emit func(*version) error) error { return drain(m.scan(keyRange{}), emit) })
	}
	if f = r.file.Load(); len(reads) == 0 {
		err = f.pin(ctx)
	} else {
		err = f.pinColumns(ctx, v.cut, reads)
	}
	if err != nil {
		return nil, err
	}
	v.pinned = append(v.pinned, f)
	return f, nil
}

func (v *View) writeTemporary(fill func(emit func(*version) error) error) (*file, error) {
	f, err := v.store.writeFile(v.store.TempDir(), v.layout, fill)
	if err == nil {
		v.temporary = append(v.temporary, f)
	}
	return f, err
}

// Materialize writes rows to a temporary file, in their order. It returns a
// SELECT of them as View.SQL does, and the function that removes the file.
func (s *Store) Materialize(def *schema.Table, rows iter.Seq2[schema.Row, error]) (string, func(), error) {
	f, err := s.writeFile(s.TempDir(), newLayout(def), func(emit func(*version) error) error {
		v := version{to: Forever}
		for row, err := range rows {
			if v.row = row; err == nil {
				err = emit(&v)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", nil, err
	}
	return f.selectColumns(nil), f.remove, nil
}

func (f *file) source() string {
	// The data folder's name must stay text: DuckDB reads a path as a glob, and name=value in it as a column.
	path := strings.NewReplacer("'", "''", "[", "[[]", "*", "[*]", "?", "[?]").Replace(f.path)
	return "read_parquet('" + path + "', hive_partitioning = false)"
}

// selectColumns selects the key and some more of the table's columns, or all. DuckDB takes time for each that is named.
func (f *file) selectColumns(reads []int) string {
	var list []string
	for i := range f.layout.def.Columns {
		if len(reads) > 0 && !slices.Contains(reads, i) && !slices.Contains(f.layout.def.Key, i) {
			continue
		}
		stored := columnName(i)
		if column := &f.layout.def.Columns[i]; column.Kind == schema.Decimal && column.Precision < smallestInt64Decimal {
			stored = fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", stored, max(column.Precision, 1), column.Scale)
		}
		list = append(list, fmt.Sprintf("%s AS c%d", stored, i))
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + f.source()
}

func (l *layout) keyList() string {
	names := make([]string, len(l.def.Key))
	for i, column := range l.def.Key {
		names[i] = columnName(column)
	}
	return strings.Join(names, ", ")
}
