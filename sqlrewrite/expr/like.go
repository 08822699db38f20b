package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// Like applies LIKE. An escape of 0 is none.
func (b *Builder) Like(e, pattern Expr, escape byte) Expr {
	texts := mapped(b.commonText([]Expr{e, pattern}), b.plainText)
	letters := newAlphabet(b.collation(texts[0]), texts[0].IsUTF8())
	if escape == '%' || escape == '_' || escape >= utf8.RuneSelf || strings.HasPrefix(texts[0].Collation, "latin1_german2") {
		return b.Refuse("LIKE with this escape character or collation")
	}
	if !texts[1].Const || texts[1].isNull() {
		return b.predicate(func(args schema.Row, _ []byte) (schema.Value, error) {
			return boolValue(letters.matches(letters.compile(args[1].Bytes, escape), args[0].Bytes))
		}, texts...)
	}
	return b.test(letters.matcher(letters.compile(texts[1].Value.Bytes, escape)), texts[0])
}

// alphabet tells which single characters a collation counts as the same. LIKE
// goes by that, so it knows no padding, and ß does not match ss.
type alphabet struct {
	collation *charset.Collation // nil for bytes
	// wide is the least byte that starts a longer character.
	wide int
	// class is, for each one-byte character, the least that equals it.
	class    [256]int16
	byWeight map[string]int16
}

func newAlphabet(collation *charset.Collation, isUTF8 bool) *alphabet {
	a := &alphabet{collation: collation, wide: 256, byWeight: map[string]int16{}}
	if isUTF8 {
		a.wide = utf8.RuneSelf
	}
	for c := range a.wide {
		weight := string(a.weigh(nil, []byte{byte(c)}))
		if _, ok := a.byWeight[weight]; !ok {
			a.byWeight[weight] = int16(c)
		}
		a.class[c] = a.byWeight[weight]
	}
	return a
}

func (a *alphabet) weigh(dst, character []byte) []byte {
	if a.collation == nil {
		return append(dst, character...)
	}
	return a.collation.AppendWeights(dst, character)
}

// width returns the bytes of the first character.
func (a *alphabet) width(text []byte) int {
	if int(text[0]) < a.wide {
		return 1
	}
	_, width := utf8.DecodeRune(text)
	return width
}

// patternItem is a wildcard, or a character with the class of the one-byte characters that equal it.
type patternItem struct {
	class  int16
	weight []byte
}

const (
	noClass = -1 - iota
	anyCharacter
	anyText
)

func (a *alphabet) compile(pattern []byte, escape byte) []patternItem {
	var items []patternItem
	for len(pattern) > 0 {
		item := patternItem{class: noClass}
		switch first := pattern[0]; {
		case first == '%':
			item.class = anyText
		case first == '_':
			item.class = anyCharacter
		case first == escape && escape != 0 && len(pattern) > 1:
			pattern = pattern[1:]
		}
		width := a.width(pattern)
		if item.class == noClass {
			item.weight = a.weigh(nil, pattern[:width])
			if class, ok := a.byWeight[string(item.weight)]; ok {
				item.class = class
			}
		}
		items, pattern = append(items, item), pattern[width:]
	}
	return items
}

// matches needs to go back only to the last %, so its time is bounded by the product of the lengths.
func (a *alphabet) matches(pattern []patternItem, text []byte) bool {
	var weight []byte
	next, at := 0, 0
	retryNext, retryAt := -1, 0
	for at < len(text) {
		if next < len(pattern) {
			item, width := &pattern[next], a.width(text[at:])
			same := item.class == anyCharacter
			switch {
			case item.class == anyText:
				if next++; next == len(pattern) {
					return true
				}
				retryNext, retryAt = next, at
				continue
			case same:
			case int(text[at]) < a.wide:
				same = a.class[text[at]] == item.class
			default:
				weight = a.weigh(weight[:0], text[at:at+width])
				same = bytes.Equal(weight, item.weight)
			}
			if same {
				next, at = next+1, at+width
				continue
			}
		}
		if retryNext < 0 {
			return false
		}
		retryAt += a.width(text[retryAt:])
		next, at = retryNext, retryAt
	}
	for next < len(pattern) && pattern[next].class == anyText {
		next++
	}
	return next == len(pattern)
}
