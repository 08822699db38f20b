package expr

import (
	"bytes"
	"sync/atomic"
	"unicode/utf8"
)

// automaton matches a pattern in one pass over a text, with a bit for each number of its characters that may have matched.
type automaton struct {
	*alphabet
	// characters are the pattern's items but %. Each moves bit i to bit i+1, and a % keeps its bit.
	characters []patternItem
	keeps      uint64
	// moves has, for each one-byte character, the bits that it moves.
	moves [256]uint64
	// seen has some of the longer characters met so far, which are slow to weigh.
	seen [512]atomic.Pointer[wideCharacter]
}

type wideCharacter struct {
	r     rune
	moves uint64
}

// matcher returns the quickest way to match many texts.
func (a *alphabet) matcher(pattern []patternItem) func(text, _ []byte) bool {
	m := &automaton{alphabet: a}
	for _, item := range pattern {
		if item.class == anyText {
			m.keeps |= 1 << len(m.characters)
			continue
		}
		if len(m.characters) == 63 {
			return func(text, _ []byte) bool { return a.matches(pattern, text) }
		}
		for c := range a.wide {
			if item.class == anyCharacter || item.class == a.class[c] {
				m.moves[c] |= 1 << len(m.characters)
			}
		}
		m.characters = append(m.characters, item)
	}
	return m.matches
}

func (m *automaton) matches(text, _ []byte) bool {
	keeps, whole := m.keeps, uint64(1)<<len(m.characters)
	state, settled := uint64(1), whole&keeps
	for at := 0; at < len(text) && state != 0 && state&settled == 0; at++ {
		moves := m.moves[text[at]]
		if int(text[at]) >= m.wide {
			r, width := utf8.DecodeRune(text[at:])
			moves, at = m.movesOf(r, text[at:at+width]), at+width-1
		}
		state = (state&moves)<<1 | state&keeps
	}
	return state&whole != 0
}

// movesOf returns the bits that a longer character moves.
func (m *automaton) movesOf(r rune, character []byte) uint64 {
	place := &m.seen[int(r)%len(m.seen)]
	if seen := place.Load(); seen != nil && seen.r == r && len(character) > 1 {
		return seen.moves
	}
	seen, weight := &wideCharacter{r: r}, m.weigh(nil, character)
	for i, item := range m.characters {
		if item.class == anyCharacter || bytes.Equal(weight, item.weight) {
			seen.moves |= 1 << i
		}
	}
	// A stray byte reads as the same rune as any other.
	if len(character) > 1 {
		place.Store(seen)
	}
	return seen.moves
}
