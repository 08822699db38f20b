package charset

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"
)

// Collation is a collation whose order is known exactly.
type Collation struct {
	Name     string
	ID       uint16
	Charset  *Charset
	PadSpace bool

	order colldata.Collation
	// table gives the weights where there is no order.
	table func() *weightTable
	// bytewise tells that a text's bytes are its weights.
	bytewise bool
	// decodes tells that order stops at the first character that is not Unicode.
	decodes bool
	// space is the weight of a space, as wide as every weight of the collation.
	space []byte
	// missing is U+FFFF in the character set, if order wrongly gives it no weight.
	missing []byte
	// common gives the weights of the commonest characters, if text can be weighed character by character.
	common func() *[commonCharacters]string
	codes  func() *codeTable
}

// commonCharacters are those of Latin-1.
const commonCharacters = 256

var mysqlCollations, mariaDBCollations = allCollations()

// LookupCollation finds a collation by name. The two servers give a few names
// to different orders. It returns false if the order is not known.
func LookupCollation(name string, mariaDB bool) (*Collation, bool) {
	known := mysqlCollations
	if mariaDB {
		known = mariaDBCollations
	}
	collation, ok := known[Canonical(name)]
	return collation, ok
}

func allCollations() (mySQL, mariaDB map[string]*Collation) {
	mySQL, mariaDB = map[string]*Collation{}, map[string]*Collation{}
	for id := range collations.ID(maxCollationID) {
		if order := colldata.Lookup(id); order != nil {
			mySQL[order.Name()] = newCollation(order)
		}
	}
	for name, id := range map[string]uint16{"big5_bin": 84, "gbk_bin": 87, "tis620_bin": 89} {
		mySQL[name] = &Collation{
			Name: name, ID: id, Charset: charsets[OfCollation(name)], PadSpace: true, bytewise: true, space: []byte{' '},
		}
	}
	for _, collation := range mySQL {
		for _, variant := range collation.onMariaDB() {
			mariaDB[variant.Name] = variant
		}
	}
	for _, collation := range uca1400Collations() {
		mariaDB[collation.Name] = collation
	}
	return mySQL, mariaDB
}

func newCollation(order colldata.Collation) *Collation {
	name, set := order.Name(), charsets[order.Charset().Name()]
	isUTF8 := strings.HasPrefix(set.Name, "utf8")
	c := &Collation{
		Name: name, ID: uint16(order.ID()), Charset: set, order: order,
		PadSpace: name != "binary" && !strings.Contains(name, "_0900_"),
		bytewise: order.IsBinary() && set.MinWidth == 1,
	}
	c.decodes = !c.bytewise && (set.unicode || set.Name == "gb18030")
	switch {
	case c.bytewise:
		c.space = []byte{' '}
	case c.PadSpace:
		c.space = order.WeightString(nil, set.space, 0)
	default:
		c.space = make([]byte, 2) // only its width is used
	}
	if _, legacy := order.(*colldata.Collation_uca_legacy); legacy && set.unicode {
		room := make([]byte, 4)
		if last := room[:set.codec.EncodeRune(room, 0xffff)]; len(order.WeightString(nil, last, 0)) == 0 {
			c.missing = last
		}
	}
	// These have one level of weights, and no two of those letters that count as one.
	simple := []string{"_general_ci", "_unicode_ci", "_unicode_520_ci", "_0900_ai_ci"}
	if isUTF8 && slices.Contains(simple, strings.TrimPrefix(name, set.Name)) {
		c.common = sync.OnceValue(func() *[commonCharacters]string {
			var weights [commonCharacters]string
			for r := range weights {
				weights[r] = string(order.WeightString(nil, utf8.AppendRune(nil, rune(r)), 0))
			}
			return &weights
		})
		c.codes = sync.OnceValue(func() *codeTable { return newCodeTable(c.common()) })
	}
	return c
}

// onMariaDB returns the collations of MariaDB that have the weights of c.
func (c *Collation) onMariaDB() []*Collation {
	switch {
	case strings.Contains(c.Name, "_0900_"):
		// Where MariaDB has these names, they stand for a later version of Unicode.
		return nil
	case c.Charset.unicode && strings.HasSuffix(c.Name, "_croatian_ci"):
		renamed := *c
		renamed.Name = c.Charset.Name + "_croatian_mysql561_ci"
		return []*Collation{&renamed}
	case !c.PadSpace:
		return []*Collation{c}
	}
	const noPadIDs = 1024
	noPad, last := *c, strings.LastIndexByte(c.Name, '_')
	noPad.Name, noPad.ID, noPad.PadSpace = c.Name[:last]+"_nopad"+c.Name[last:], c.ID+noPadIDs, false
	return []*Collation{c, &noPad}
}

// Compare orders two texts as the server does.
func (c *Collation) Compare(a, b []byte) int {
	keys := c.AppendKey(make([]byte, 0, 2*(len(a)+len(b))+32), a)
	split := len(keys)
	keys = c.AppendKey(keys, b)
	return bytes.Compare(keys[:split], keys[split:])
}

// Like compiles a LIKE pattern, written in the collation's character set. It
// returns false if matching under this collation is not known.
func (c *Collation) Like(pattern []byte, escape rune) (matches func(text []byte) bool, ok bool) {
	// swe7 has no backslash, and the servers differ over what escapes in its place.
	if c.order == nil || c.Charset.Name == "swe7" {
		return nil, false
	}
	return c.order.Wildcard(pattern, '_', '%', escape).Match, true
}

// AppendWeights appends the weights of text, with no regard to padding.
func (c *Collation) AppendWeights(dst, text []byte) []byte {
	switch {
	case c.bytewise:
		return append(dst, text...)
	case c.table != nil:
		return c.table().appendText(dst, text)
	case c.common != nil:
		if weighed, ok := appendCommon(dst, text, c.common()); ok {
			return weighed
		}
	}
	if c.missing != nil && bytes.Contains(text, c.missing) {
		for i := 0; i < len(text); i += c.Charset.MinWidth {
			if bytes.HasPrefix(text[i:], c.missing) {
				dst = append(c.order.WeightString(dst, text[:i], 0), 0xfb, 0xc1, 0xff, 0xff)
				text, i = text[i+len(c.missing):], -c.Charset.MinWidth
			}
		}
	}
	return c.order.WeightString(dst, text, 0)
}

// appendCommon weighs UTF-8 that has only common characters.
func appendCommon(dst, text []byte, weights *[commonCharacters]string) (_ []byte, ok bool) {
	for i := 0; i < len(text); i++ {
		r := text[i]
		if r >= utf8.RuneSelf {
			if r, ok = commonLetter(text[i:]); !ok {
				return nil, false
			}
			i++
		}
		if weight := weights[r]; len(weight) == 2 {
			dst = append(dst, weight[0], weight[1])
		} else {
			dst = append(dst, weight...)
		}
	}
	return dst, true
}

// commonLetter decodes a common character of two bytes.
func commonLetter(text []byte) (r byte, ok bool) {
	if len(text) < 2 || text[0]&^1 != 0xC2 || text[1]&0xC0 != 0x80 {
		return 0, false
	}
	return text[0]<<6 | text[1]&0x3F, true
}

// weighsAll tells whether AppendWeights reads text to its end.
func (c *Collation) weighsAll(text []byte) bool {
	if !c.decodes {
		return true
	}
	if c.Charset.keepsASCII {
		text = text[asciiPrefix(text):]
	}
	if c.Charset.Name == "utf8mb4" && utf8.Valid(text) {
		return true
	}
	for len(text) > 0 {
		_, width, ok := c.Charset.codec.DecodeRune(text)
		if !ok {
			return false
		}
		text = text[width:]
	}
	return true
}
