package charset

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// AppendOrder is AppendKey for a key that is never stored. Under the usual collations it takes one byte for each
// character of ASCII, and not two: DuckDB groups and sorts keys of up to 12 bytes several times as fast as longer ones.
func (c *Collation) AppendOrder(dst, text []byte) []byte {
	switch {
	case c.PadSpace && !c.decodes && len(c.space) == 1 && c.space[0] >= 3:
		return endPadded(c.AppendWeights(dst, text), len(dst), c.space[0])
	case c.codes == nil:
		return c.AppendKey(dst, text)
	}
	codes := c.codes()
	if key, ok := codes.appendText(dst, text, c.PadSpace); ok {
		return key
	}
	if !c.weighsAll(text) {
		return AppendBytesKey(append(dst, unweighableCode), text)
	}
	// The weights wait behind the place for their codes.
	dst = slices.Grow(dst, 5*len(text)+1)
	all := c.AppendWeights(dst, text)
	key := codes.appendWeights(all, all[len(dst):], c.PadSpace)
	return append(dst, key[len(all):]...)
}

// endPadded makes a key of the one-byte weights in dst[start:]. The three bytes below a space's stand, from the top,
// for the end, for a space after which the text sorts below its end, and for a lower weight, which follows.
func endPadded(dst []byte, start int, space byte) []byte {
	for len(dst) > start && dst[len(dst)-1] == space {
		dst = dst[:len(dst)-1]
	}
	if len(dst) > start && slices.Min(dst[start:]) < space {
		weights := slices.Clone(dst[start:])
		dst = dst[:start]
		for _, weight := range weights {
			if weight < space {
				for i := len(dst) - 1; i >= start && dst[i] == space; i-- {
					dst[i] = space - 2
				}
				dst = append(dst, space-3)
			}
			dst = append(dst, weight)
		}
	}
	return append(dst, space-1)
}

// Among returns a test of whether a text equals one of some others. It may build a key in scratch.
func (c *Collation) Among(texts [][]byte) func(text, scratch []byte) bool {
	keys := map[string]bool{}
	var starts [256]bool
	for _, text := range texts {
		key := c.AppendOrder(nil, text)
		keys[string(key)], starts[key[0]] = true, true
	}
	var codes *codeTable
	if c.codes != nil && !starts[unweighableCode] {
		codes = c.codes()
	}
	return func(text, scratch []byte) bool {
		// Most texts differ in their first letter.
		if codes != nil && len(text) > 1 && text[0]|text[1] < utf8.RuneSelf {
			if first := codes.ofCharacter[text[0]]; first > codes.space && !starts[first] {
				return false
			}
		}
		return keys[string(c.AppendOrder(scratch, text))]
	}
}

// codeTable gives each weight a byte, in their order. The weights of ASCII have even codes of their own. The others
// between two of those share the odd one, and follow it in full. Under PAD SPACE, the two codes below a space's
// stand for the end of the text, and for a space after which the text sorts below its end.
type codeTable struct {
	ofWeight [1 << 16]byte
	// ofCharacter is 0 unless a character is a space, or has one weight, which is above a space's and has its own code.
	ofCharacter [commonCharacters]byte
	space       byte
}

const unweighableCode = 0xFF

func newCodeTable(weights *[commonCharacters]string) *codeTable {
	t := &codeTable{}
	single := func(r int) (uint16, bool) {
		if len(weights[r]) != 2 {
			return 0, false
		}
		return binary.BigEndian.Uint16([]byte(weights[r])), true
	}
	for r := range utf8.RuneSelf {
		if weight, ok := single(r); ok {
			t.ofWeight[weight] = 1
		}
	}
	space, _ := single(' ')
	between := byte(1)
	for weight, own := range t.ofWeight {
		if weight == int(space) {
			between += 2
		}
		t.ofWeight[weight] = between + own
		between += 2 * own
	}
	t.space = t.ofWeight[space]
	for r := range t.ofCharacter {
		if weight, ok := single(r); r == ' ' || ok && weight > space && t.ofWeight[weight]%2 == 0 {
			t.ofCharacter[r] = t.ofWeight[weight]
		}
	}
	return t
}

func (t *codeTable) end(padSpace bool) byte {
	if padSpace {
		return t.space - 1
	}
	return 0
}

// appendText makes the key of UTF-8 whose characters all have a code.
func (t *codeTable) appendText(dst, text []byte, padSpace bool) (_ []byte, ok bool) {
	if padSpace {
		text = bytes.TrimRight(text, " ")
	}
	dst = slices.Grow(dst, len(text)+1)
	key, size := dst[len(dst):len(dst)+len(text)+1], 0
	for i := 0; i < len(text); i++ {
		r := text[i]
		if r >= utf8.RuneSelf {
			if r, ok = commonLetter(text[i:]); !ok {
				return nil, false
			}
			i++
		}
		code := t.ofCharacter[r]
		if code == 0 {
			return nil, false
		}
		key[size] = code
		size++
	}
	key[size] = t.end(padSpace)
	return dst[:len(dst)+size+1], true
}

func (t *codeTable) appendWeights(dst, weights []byte, padSpace bool) []byte {
	spaces := 0
	for ; len(weights) > 0; weights = weights[2:] {
		code := t.ofWeight[binary.BigEndian.Uint16(weights)]
		if padSpace && code == t.space {
			spaces++
			continue
		}
		for ; spaces > 0; spaces-- {
			if code < t.space {
				dst = append(dst, t.space-2)
			} else {
				dst = append(dst, t.space)
			}
		}
		if dst = append(dst, code); code%2 == 1 {
			dst = append(dst, weights[:2]...)
		}
	}
	return append(dst, t.end(padSpace))
}
