package expr

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"sync"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// The servers sort long strings by their start alone: max_sort_length bytes of weights,
// or a quarter as many characters. Strings that differ only after it tie, and come in an order of the plan's.

// heads finds such strings among those of one sort.
type heads struct {
	of        Expr
	collation *charset.Collation
	// limit is max_sort_length, which lets so many characters, and so many bytes of weights, count.
	limit, characters, weights int

	mu   sync.Mutex
	seed maphash.Seed
	// whole has the hash of each long string, by the hash of its start.
	whole map[uint64]uint64
}

const maxHeads = 1 << 21

// SortKey is Key for a sort. It refuses strings that the source would not tell apart.
func (b *Builder) SortKey(e Expr) Expr {
	if e = b.sortable(e); e.Const || e.Kind != schema.Text && e.Kind != schema.Binary {
		return b.Key(e)
	}
	h := b.newHeads(e)
	if !e.HasSpellings() {
		if e.Size < int64(h.limit/4) {
			return b.Key(e)
		}
		return b.callFunc(e, h.checking(func(dst, text []byte) []byte { return append(dst, text...) }), b.Key(e))
	}
	return b.callFunc(binaryResult(0), h.checking(h.collation.AppendOrder), b.wellFormed(b.text(e)))
}

func (b *Builder) newHeads(e Expr) *heads {
	// A BLOB's key ends in its length.
	const byDefault, lengthBytes = 1024, 8
	h := &heads{of: e, collation: b.collation(e), limit: cmp.Or(b.MaxSortLength, byDefault), seed: maphash.MakeSeed()}
	h.characters, h.weights = h.limit/4, max(h.limit-lengthBytes, 0)
	if e.Kind == schema.Binary || e.Charset == "latin1" {
		h.characters = h.weights
	}
	return h
}

// checking returns a function that gives keys, and notes the strings that come near the limit.
func (h *heads) checking(appendKey func(dst, text []byte) []byte) schema.Func {
	longText, longKey := h.characters*3/4, h.weights*3/4
	if h.of.IsUTF8() {
		longKey = (longKey + 1) / 2 // its key can have one byte for a weight of two
	}
	f := appending(func(dst, text []byte) ([]byte, error) {
		grown := appendKey(dst, text)
		if key := grown[len(dst):]; len(text) >= longText || len(key) >= longKey {
			return grown, h.note(text, key)
		}
		return grown, nil
	})
	f.Forget = func() { h.whole = nil }
	return f
}

func (h *heads) note(text, key []byte) error {
	head := text[:h.of.offset(text, int64(h.characters))]
	// Padded, the start of this one could equal a string too short to be noted.
	padded := len(bytes.TrimRight(head, " ")) < h.characters*3/4 && len(bytes.TrimRight(text, " ")) > len(head)
	if h.collation != nil {
		head = h.collation.AppendWeights(nil, bytes.TrimRight(head, " "))
	}
	start, whole := maphash.Bytes(h.seed, head[:min(len(head), h.weights)]), maphash.Bytes(h.seed, key)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.whole == nil {
		h.whole = map[uint64]uint64{}
	}
	if other, seen := h.whole[start]; seen && other != whole || padded {
		return Unsupported("sorting strings that differ only after max_sort_length; raise that, or sort by LEFT() of them")
	}
	if h.whole[start] = whole; len(h.whole) > maxHeads {
		return Unsupported("sorting over %d strings that come near max_sort_length; raise that, or sort by LEFT() of them", maxHeads)
	}
	return nil
}
