package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"shim/reconstruct/schema"
	"shim/reconstruct/store/objects"
)

// Options say where a store is, and what it may use.
type Options struct {
	// Dir is the data folder. The reader of a lake keeps its cache in it, or with "" in the system's temporary folder.
	Dir string
	// Lake, if not nil, is where history is kept. CacheLimit then bounds the bytes of its files that are on disk too.
	Lake       objects.Bucket
	CacheLimit int64
	// MemoryLimit is in bytes. Caches and buffers take about half of it.
	MemoryLimit int64
	Retention   Retention
	// FS is the real disk by default.
	FS  FS
	Log *zap.Logger

	pace pace
}

func newStore(options Options) (*Store, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	memory := options.MemoryLimit
	s := &Store{
		term: newName(), logger: cmp.Or(options.Log, zap.NewNop()), troubles: troubles{logged: map[string]string{}},
		dir: dir, fs: cmp.Or[FS](options.FS, OS{}), codec: newPageCodec(),
		cache: newBlockCache(memory / 4), shelf: shelf{room: memory / 16, most: mostOpen()}, buffer: int(memory / 10),
		policy: policy{foldLeast: 20_000, eraLeast: 200_000, eraMost: 1_000_000, mostHashed: memory / 256, leastJoined: smallRun, paused: 5 * time.Second, settled: time.Minute},
		tables: map[schema.Name]*table{}, log: newLog(), clock: emptyClock,
		retention: options.Retention, holds: map[Cut]int{}, viewers: []*viewers{{}},
		spilled: make(chan struct{}, 1), readingAhead: semaphore.NewWeighted(mostAhead),
	}
	if options.Lake != nil {
		s.lake = newLake(s, options)
	}
	return s, nil
}

// OpenWriter opens or creates a store, as its one writer.
func OpenWriter(ctx context.Context, options Options) (*Store, error) {
	s, err := newStore(options)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	if err := s.claim(); err != nil {
		return err
	}
	m, err := s.readManifest()
	if err != nil {
		return err
	}
	if m == nil {
		m = &manifest{ID: newName(), Clock: s.clock}
		if err := s.create(m); err != nil {
			return err
		}
	}
	bound, err := s.readBinding()
	switch {
	case err != nil:
		return err
	case s.lake == nil && bound.URL != "":
		return s.needsLake(bound)
	case s.lake == nil:
		return s.load(m)
	}
	if m, err = s.lake.join(ctx, m, bound); err == nil {
		err = s.load(m)
	}
	if err == nil {
		s.lake.begin(ctx)
	}
	return err
}

func (s *Store) needsLake(bound binding) error {
	return fmt.Errorf("%s keeps its history in a lake: add --lake %s", s.dir, bound.URL)
}

var errNoManifest = errors.New("has files but no manifest.json beside it")

// Failed tells a store that is damaged, full or out of reach from one that the settings must not or cannot use.
func Failed(err error) bool {
	failures := []error{errBadManifest, errNoManifest, ErrDiskFull, objects.ErrUnavailable, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO}
	return slices.ContainsFunc(failures, func(failure error) bool { return errors.Is(err, failure) })
}

// Unopened returns an empty store, to stand in for one that has Failed. It must not be run.
// A writer's keeps other shims out of the folder, as far as the disk allows.
func Unopened(options Options, writer bool) (*Store, error) {
	options.Lake = nil
	s, err := newStore(options)
	if err != nil || !writer {
		return s, err
	}
	if err := s.claim(); err != nil && !Failed(err) {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close lets go of the store, once Run has returned. What no checkpoint has saved is captured again.
func (s *Store) Close() {
	s.closed.Do(func() {
		if s.reader != nil {
			s.reader.close(s.fs)
		} else if s.lake != nil {
			s.lake.leave()
		}
		s.closeFiles()
	})
}

func (s *Store) closeFiles() {
	s.shelf.close()
	for _, g := range s.retired {
		closeAll(g.lock)
	}
	closeAll(s.lock)
}

func closeAll(files ...File) {
	for _, file := range files {
		if file != nil {
			_ = file.Close()
		}
	}
}

// Dir is the folder that holds the files which a view's SQL names, beside TempDir.
func (s *Store) Dir() string { return s.dir }

// FS is the disk that the data folder is on.
func (s *Store) FS() FS { return s.fs }

// TempDir is a folder that is empty at each start.
func (s *Store) TempDir() string {
	if s.reader != nil {
		return filepath.Join(s.reader.scratch, "scratch.tmp")
	}
	return filepath.Join(s.dir, "scratch.tmp")
}

func (s *Store) runDir() string { return filepath.Join(s.dir, "runs") }

func (s *Store) manifestPath() string { return filepath.Join(s.dir, manifestName) }
