package expr

import (
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// shifted applies a conversion that moves most days' times all by the same amount, as a change of zone does. A scan
// converts only the two ends of such a day. One that reads the clocks of two zones names them, since their changes can cancel.
func (b *Builder) shifted(result, e Expr, convert func(date int64) (schema.Value, error), zones ...*time.Location) Expr {
	return b.callFunc(result, schema.Func{
		Compute:    func(args schema.Row, _ []byte) (schema.Value, error) { return convert(args[0].Int) },
		NewIntFunc: func() schema.IntFunc { return (&shifts{convert: convert, zones: zones}).apply },
	}, e)
}

// shifts remembers how far a conversion moves the times of some ten years' days. A day
// on which that changes, as when the clocks do or a month ends, is taken by quarters of an hour.
type shifts struct {
	convert  func(date int64) (schema.Value, error)
	zones    []*time.Location
	days     [4096]shift
	quarters [512]shift
}

// shift is that of the stretch of time with some number.
type shift struct {
	by     int64
	number int32
	// even tells that all its times move alike.
	known, even bool
}

func (s *shifts) apply(date int64) (int64, bool) {
	const quarter = scalar.Hour / 4
	if date < 0 {
		return 0, false
	}
	number := uint64(date) / uint64(scalar.Day)
	found := &s.days[number%uint64(len(s.days))]
	if !found.known || found.number != int32(number) {
		*found = s.learn(int32(number), scalar.Day)
	}
	if !found.even {
		number = uint64(date) / uint64(quarter)
		if found = &s.quarters[number%uint64(len(s.quarters))]; !found.known || found.number != int32(number) {
			*found = s.learn(int32(number), quarter)
		}
	}
	return date + found.by, found.even
}

func (s *shifts) learn(number int32, length int64) shift {
	start := int64(number) * length
	first, err := s.convert(start)
	last, lastErr := s.convert(start + length - 1)
	// 0 is also what a conversion gives for a time outside its range.
	even := err == nil && lastErr == nil && first.Int != 0 && last.Int-first.Int == length-1 && !s.severalChangeNear(start)
	return shift{by: first.Int - start, number: number, known: true, even: even}
}

// severalChangeNear tells whether more than one zone may change its clocks on a date's day.
func (s *shifts) severalChangeNear(date int64) bool {
	const reach = 48 * time.Hour // a day, and any zone's offset
	clock, changing := scalar.Unpack(date).In(time.UTC), 0
	for _, zone := range s.zones {
		if _, change := clock.Add(-reach).In(zone).ZoneBounds(); !change.IsZero() && change.Before(clock.Add(reach)) {
			changing++
		}
	}
	return changing > 1
}
