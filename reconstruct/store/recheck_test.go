package store

import (
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"shim/reconstruct/schema"
)

func TestAScanChecksWhatItReadsAndNoMore(t *testing.T) {
	const n, x = 3, 4
	store, random := started(t, nil).store, rand.New(rand.NewPCG(1, 1))
	f := must(store.writeFile(store.TempDir(), newLayout(definition(0)), func(emit func(*version) error) error {
		for id := range int64(40_000) {
			check(emit(&version{to: Forever, row: schema.Row{{Int: id}, {}, {}, {Int: random.Int64()}, schema.FloatValue(random.Float64())}}))
		}
		return nil
	}))
	scan := func(column int) error {
		f.soundUntil = dawn
		clear(f.stripes.soundUntil)
		err := f.pinColumns(t.Context(), Newest, []int{column})
		if err == nil {
			f.use(-1)
		}
		return err
	}
	// rot flips a bit and leaves the file's time alone.
	rot := func(at int64) {
		modified, data := must(os.Stat(f.path)).ModTime(), must(os.ReadFile(f.path))
		data[at] ^= 1
		check(errors.Join(os.WriteFile(f.path, data, 0o600), os.Chtimes(f.path, modified, modified)))
	}
	o := must(f.open(t.Context()))
	chunk := o.parquet.Metadata().RowGroups[1].Columns[cutColumns+n].MetaData
	o.done()
	middle := chunk.DataPageOffset + chunk.TotalCompressedSize/2
	for _, at := range []int64{chunk.DataPageOffset, middle, chunk.DataPageOffset + chunk.TotalCompressedSize - 1, f.Bytes - 20} {
		check(errors.Join(scan(n), scan(n)))
		if rot(at); at == middle {
			check(scan(x))
		}
		if err := scan(n); !errors.Is(err, ErrDamaged) {
			t.Errorf("a bit flipped at %d gives %v", at, err)
		}
		rot(at)
	}
}
