package store

import (
	"context"
	"hash/crc32"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"shim/reconstruct/guard"
)

// Checking a whole file takes as long as scanning a few of its columns. So once it has been seen
// to be sound, a scan checks only the stripes that it will read, against their checksums of then.
const stripeBytes = 32 << 10

// stripes is what checks of a part of a file go by. The file's opening guards it.
type stripes struct {
	// sums has the checksum of the file up to the start of each stripe, and to its end.
	sums []uint32
	// soundUntil is the file's, for each Parquet column that has been checked by itself.
	soundUntil map[int]time.Time
}

// pinColumns is pin for a reader of some of the table's columns at a cut.
func (f *file) pinColumns(ctx context.Context, cut Cut, reads []int) error {
	o, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer o.done()
	var columns []int
	from, to := f.deciders(cut)
	for column, read := range [cutColumns]bool{from, to} {
		if read {
			columns = append(columns, column)
		}
	}
	for _, column := range slices.Concat(reads, f.layout.def.Key) {
		columns = append(columns, cutColumns+column)
	}
	f.opening.Lock()
	defer f.opening.Unlock()
	looks, _ := f.store.fs.Stat(f.path) // ensure meets the same error
	if !looksSame(looks, o.looked) || !looksSame(looks, f.sound) || time.Now().After(f.soundUntil) && !o.columnsHold(columns) {
		if err := f.ensure(ctx); err != nil {
			return err
		}
	}
	f.use(1)
	return nil
}

// columnsHold checks the Parquet columns that are due, and the footer with them.
func (o *openFile) columnsHold(columns []int) bool {
	began := time.Now()
	columns = slices.DeleteFunc(columns, func(column int) bool { return began.Before(o.stripes.soundUntil[column]) })
	switch {
	case len(columns) == 0:
		return true
	case o.stripes.sums == nil:
		if !o.learnStripes() {
			return false
		}
	case !o.stripesHold(o.stripesOf(columns)):
		return false
	}
	until := nextCheck(began)
	for _, column := range columns {
		o.stripes.soundUntil[column] = until
	}
	return true
}

func (o *openFile) stripeCount() int { return int((o.Bytes + stripeBytes - 1) / stripeBytes) }

// sumOn carries a checksum over a stripe.
func (o *openFile) sumOn(sum uint32, stripe int, buffer []byte) (_ uint32, ok bool) {
	start := int64(stripe) * stripeBytes
	buffer = buffer[:min(stripeBytes, o.Bytes-start)]
	n, _ := o.handle.ReadAt(buffer, start) // the check of the whole file reports the error
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), buffer), n == len(buffer)
}

func (o *openFile) learnStripes() (sound bool) {
	sums, buffer := make([]uint32, o.stripeCount()+1), make([]byte, stripeBytes)
	for stripe := range o.stripeCount() {
		if sums[stripe+1], sound = o.sumOn(sums[stripe], stripe, buffer); !sound {
			return false
		}
	}
	if sums[len(sums)-1] != o.Checksum {
		return false
	}
	o.stripes = stripes{sums: sums, soundUntil: map[int]time.Time{}}
	return true
}

// stripesOf marks the stripes of some columns, and those after the last column of all.
func (o *openFile) stripesOf(columns []int) []bool {
	wanted, end := make([]bool, o.stripeCount()), int64(0)
	mark := func(from, to int64) {
		for stripe := from / stripeBytes; stripe*stripeBytes < to; stripe++ {
			wanted[stripe] = true
		}
	}
	for _, group := range o.parquet.Metadata().RowGroups {
		for i := range group.Columns {
			chunk := &group.Columns[i].MetaData
			start := chunk.DataPageOffset
			if chunk.DictionaryPageOffset > 0 {
				start = chunk.DictionaryPageOffset
			}
			if end = max(end, start+chunk.TotalCompressedSize); slices.Contains(columns, i) {
				mark(start, start+chunk.TotalCompressedSize)
			}
		}
	}
	mark(end, o.Bytes)
	return wanted
}

// stripesHold shares the work among a few threads, since the query waits for it.
func (o *openFile) stripesHold(wanted []bool) bool {
	const mostThreads, leastStripes = 4, 64
	var checks errgroup.Group
	share := max(len(wanted)/min(runtime.GOMAXPROCS(0), mostThreads)+1, leastStripes)
	for start := 0; start < len(wanted); start += share {
		checks.Go(guard.Func(func() error {
			buffer := make([]byte, stripeBytes)
			for stripe := start; stripe < min(start+share, len(wanted)); stripe++ {
				if !wanted[stripe] {
					continue
				}
				if sum, ok := o.sumOn(o.stripes.sums[stripe], stripe, buffer); !ok || sum != o.stripes.sums[stripe+1] {
					return errChecksum
				}
			}
			return nil
		}))
	}
	return checks.Wait() == nil
}
