package answer

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/source"
)

// zones learns time zones from the source itself. A name cannot be looked up
// here instead: SYSTEM has none, and the source's rules may be older or newer than ours.
type zones struct {
	mu    sync.Mutex
	known map[string]*time.Location
}

// find returns the zone of a name that the source knows, given its @@system_time_zone.
func (z *zones) find(ctx context.Context, h *handler, name, systemName string) (*time.Location, error) {
	if h.isLocal() {
		return h.history.Source().Zone(name)
	}
	literal := schema.TextLiteral(name)
	name = source.ZoneName(name, systemName)
	key := strings.ToLower(name)
	z.mu.Lock()
	zone := z.known[key]
	z.mu.Unlock()
	if zone != nil {
		return zone, nil
	}
	// A fixed zone is remembered too, since plans are kept by the pointer.
	if zone = source.FixedZone(name); zone == nil {
		var err error
		if zone, err = h.learnZone(ctx, name, literal); err != nil {
			return nil, fmt.Errorf("reading time zone %s from the source: %w", name, err)
		}
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.known == nil {
		z.known = map[string]*time.Location{}
	}
	z.known[key] = zone
	return zone, nil
}

func (h *handler) learnZone(ctx context.Context, name, literal string) (*time.Location, error) {
	rules, err := source.ZoneRules(literal, func(exprs []string) ([]string, error) {
		values, err := h.selectValues(ctx, exprs...)
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = value.Text
		}
		return texts, err
	})
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, rules)
}
