package expr

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// This file has the functions that look for one string in others.

// locate is LOCATE(needle, text, from). The servers compare the needle with as many
// bytes at each character, so é is not found for e even where the two are equal.
func (b *Builder) locate(args []Expr) Expr {
	texts := b.likeFirst([]Expr{args[1], args[0]})
	e, from := texts[0], Int(1)
	if len(args) > 2 {
		from = b.count(args[2])
	}
	name, collation := e.collationName(), b.collation(e)
	if !slices.Contains([]string{"binary", "bin", "0900_bin", "general_ci", "0900_ai_ci", "unicode_ci", "swedish_ci", "uca1400_ai_ci"}, strings.TrimPrefix(name, e.Charset+"_")) {
		return b.Refuse("LOCATE or INSTR under %s", name)
	}
	letters := newAlphabet(collation, e.IsUTF8())
	// Later versions search in other ways, which agree on printable ASCII.
	known := name == "binary" || b.Version > 0 && (b.Version < 90000 || b.mariaDB() && b.Version < 120000)
	// MySQL's Unicode collations pass over a character that those bytes cut in two.
	dropsCut := !b.mariaDB() && (strings.HasSuffix(name, "_0900_ai_ci") || strings.HasSuffix(name, "_unicode_ci"))
	unprintable := func(r rune) bool { return r >= unicode.MaxASCII || r < ' ' }
	result := integerResult(10)
	result.collated = true
	return b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		text, needle, position := args[0].Bytes, args[1].Bytes, args[2].Int
		switch {
		case !known && (bytes.ContainsFunc(text, unprintable) || bytes.ContainsFunc(needle, unprintable)):
			return null, Unsupported("LOCATE or INSTR in text that is not printable ASCII, on this version of the source")
		case len(needle) == 0 && position > 1 && !charset.IsASCII(text):
			return null, Unsupported("LOCATE of an empty string from a position in text that is not ASCII")
		case position < 1 || position > int64(len(text))+1:
			return intValue(0)
		}
		wanted := letters.weigh(scratch, needle)
		for at := e.offset(text, position-1); at+len(needle) <= len(text); at, position = at+letters.width(text[at:]), position+1 {
			window := text[at : at+len(needle)]
			if e.IsUTF8() && !utf8.Valid(window) {
				if !dropsCut {
					continue
				}
				window = bytes.ToValidUTF8(window, nil)
			}
			if bytes.Equal(letters.weigh(wanted[len(wanted):], window), wanted) {
				return intValue(position)
			}
		}
		return intValue(0)
	}, e, texts[1], from)
}

func (b *Builder) strcmp(args []Expr) Expr {
	if slices.ContainsFunc(args, func(e Expr) bool { return e.Kind != 0 && !e.isString() }) {
		return b.Refuse("STRCMP of anything but strings")
	}
	return b.call(integerResult(1), func(args schema.Row, _ []byte) (schema.Value, error) {
		return intValue(bytes.Compare(args[0].Bytes, args[1].Bytes))
	}, mapped(b.commonText(args), b.Key)...)
}

// field is FIELD: the place of the first value that equals the subject, or 0.
func (b *Builder) field(args []Expr) Expr {
	for _, e := range args {
		if e.Kind != 0 && (e.isString() != args[0].isString() || !e.isString() && !e.isExact()) {
			return b.Refuse("FIELD other than of all strings or all exact numbers")
		}
	}
	if args[0].isString() && !b.mariaDB() && slices.ContainsFunc(args, func(e Expr) bool { return e.collationName() != args[0].collationName() }) {
		args = b.likeFirst(args)
	}
	places := make([]Expr, len(args))
	for i := range places {
		places[i] = Int(int64((i + 1) % len(args)))
	}
	return b.CaseOf(args[0], args[1:], places)
}

func (b *Builder) elt(args []Expr) Expr {
	texts := b.commonText(args[1:])
	size := slices.Max(mapped(texts, func(e Expr) int64 { return e.Size }))
	result := texts[0].derived(size)
	result.twoFaced = slices.ContainsFunc(args[1:], hasOwnNumber)
	return b.callWithNulls(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		if n := args[0].Int; 1 <= n && n < int64(len(args)) {
			return args[n], nil
		}
		return null, nil
	}, slices.Concat([]Expr{b.count(args[0])}, texts)...)
}

func (b *Builder) findInSet(args []Expr) Expr {
	if args[1].Kind == schema.Set && args[0].Const {
		// The servers then answer with the member's place in the column's definition.
		return b.memberPlace(args[0], args[1])
	}
	if member, list := args[0], args[1]; !b.mariaDB() && !member.Const && !list.Const &&
		(list.Kind == schema.Set && member.Members != nil || member.isString() && list.isString() && strings.HasPrefix(member.Charset, "utf8") != strings.HasPrefix(list.Charset, "utf8")) {
		return b.Refuse("FIND_IN_SET of an ENUM or a SET in a SET, or of a column in another character set, which MySQL gets wrong; CONVERT the list")
	}
	texts := b.commonPlainText(args)
	letters := newAlphabet(b.collation(texts[0]), texts[0].IsUTF8())
	return b.call(integerResult(10), func(args schema.Row, scratch []byte) (schema.Value, error) {
		if len(args[1].Bytes) == 0 {
			return intValue(0)
		}
		wanted := letters.weigh(scratch, args[0].Bytes)
		for i, member := range bytes.Split(args[1].Bytes, []byte{','}) {
			switch {
			case !bytes.Equal(letters.weigh(wanted[len(wanted):], member), wanted):
			case texts[0].characters(member) != texts[0].characters(args[0].Bytes), len(args[1].Bytes) < len(args[0].Bytes):
				return null, Unsupported("FIND_IN_SET of a member that is equal but of another length")
			default:
				return intValue(i + 1)
			}
		}
		return intValue(0)
	}, texts...)
}

func (b *Builder) memberPlace(member, set Expr) Expr {
	wanted := member.Value.Bytes
	place := slices.IndexFunc(set.Members, func(m []byte) bool { return bytes.Equal(m, wanted) })
	if place < 0 || set.Column == nil || !charset.IsASCII(wanted) || member.param {
		return b.Refuse("FIND_IN_SET in a SET column, of anything but a literal that spells a member")
	}
	return b.call(integerResult(2), func(args schema.Row, _ []byte) (schema.Value, error) {
		return intValue((args[0].Int >> place & 1) * int64(place+1))
	}, set)
}
