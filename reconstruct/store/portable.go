package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// PortableSQL is SQL for another DuckDB: it names only the store's own files, and holds for as long as
// they are there. It is empty if the view has no file, and so no row. The store must be open for reading.
func (v *View) PortableSQL(ctx context.Context) (string, error) {
	runs := v.byPrecedence()
	files := make([]*file, len(runs))
	for i, r := range runs {
		f := r.file.Load()
		if f == nil {
			return "", errors.New("the table has changes that are not saved yet")
		}
		var err error
		if files[i], err = v.store.lasting(ctx, f); err != nil {
			return "", err
		}
	}
	if v.layout.keyless() && len(runs) > 0 {
		return v.countCopies(runs, files), nil
	}
	return v.join(files, nil), nil
}

// lasting returns a file under the path by which others find it. DuckDB will not check it, so one on
// the disk is checked now. One in a lake is not fetched for that: the table may be larger than this machine.
func (s *Store) lasting(ctx context.Context, f *file) (*file, error) {
	if s.lake != nil {
		return &file{fileInfo: f.fileInfo, path: strings.TrimPrefix(s.lake.bucket.URL(runFolder+f.Name), "file://"), layout: f.layout}, nil
	}
	if err := f.pin(ctx); err != nil {
		return nil, err
	}
	f.use(-1)
	return f, nil
}

// countCopies is stitchCopies in SQL: a row has the copies that the full run starts with,
// more the inserts and less the deletes from there to the cut, in either direction.
func (v *View) countCopies(runs []*run, files []*file) string {
	anchor := v.runs[slices.IndexFunc(v.runs, func(r *run) bool { return r.Full })]
	between := func(f *file, column string) string {
		return fmt.Sprintf("((%s <= %d)::INTEGER - (%[1]s <= %[3]d)::INTEGER)", column, f.asked(v.cut), f.asked(anchor.Lo))
	}
	parts := make([]string, len(runs))
	for i, r := range runs {
		inherited := 0
		if r == anchor {
			inherited = 1
		}
		parts[i] = fmt.Sprintf("SELECT CASE WHEN _from <= %d THEN %d ELSE %s END - %s AS copies, %s",
			files[i].asked(r.Lo), inherited, between(files[i], "_from"), between(files[i], "_to"), strings.TrimPrefix(files[i].selectColumns(nil), "SELECT "))
	}
	counted := "SELECT * EXCLUDE (copies), sum(copies)::BIGINT AS copies FROM (" + strings.Join(parts, " UNION ALL ") + ") GROUP BY ALL"
	return "SELECT * EXCLUDE (copies), unnest(range(copies)) AS copy FROM (" + counted + ")"
}
