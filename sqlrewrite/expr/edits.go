package expr

import (
	"bytes"
	"slices"

	"shim/reconstruct/schema"
)

// This file has the functions that add to a string, or take from it.

// trim takes the text, then optionally what to remove and from which side.
func trim(side string) builder {
	return func(b *Builder, args []Expr) Expr {
		texts, side := []Expr{b.plainText(args[0])}, side
		if len(args) > 1 {
			texts = b.likeFirst(args[:2])
		}
		if len(args) > 2 {
			side = string(args[2].Value.Bytes)
		}
		return b.call(texts[0].derived(texts[0].Size), func(args schema.Row, _ []byte) (schema.Value, error) {
			text, remove := args[0].Bytes, []byte{' '}
			if len(args) > 1 {
				remove = args[1].Bytes
			}
			for side != "TRAILING" && len(remove) > 0 && bytes.HasPrefix(text, remove) {
				text = text[len(remove):]
			}
			for side != "LEADING" && len(remove) > 0 && bytes.HasSuffix(text, remove) {
				text = text[:len(text)-len(remove)]
			}
			return bytesValue(text)
		}, texts...)
	}
}

func (b *Builder) replace(args []Expr) Expr {
	texts := b.likeFirst(args)
	if b.mariaDB() && texts[2].Nullable {
		texts[2] = b.Unless(texts[2].SQL+" IS NULL", texts[2], "REPLACE by NULL")
	}
	return b.call(texts[0].derived(texts[0].Size*max(texts[2].Size, 1)), func(args schema.Row, _ []byte) (schema.Value, error) {
		text, old, replacement := args[0].Bytes, args[1].Bytes, args[2].Bytes
		if len(old) == 0 {
			return args[0], nil
		}
		if err := checkTextSize(int64(len(text) + bytes.Count(text, old)*(len(replacement)-len(old)))); err != nil {
			return null, err
		}
		return bytesValue(bytes.ReplaceAll(text, old, replacement))
	}, texts...)
}

// pad is LPAD or RPAD.
func pad(left bool) builder {
	return func(b *Builder, args []Expr) Expr {
		texts := b.likeFirst([]Expr{args[0], args[2]})
		e := texts[0]
		return b.call(e.derived(4*atMost(args[1])), func(args schema.Row, _ []byte) (schema.Value, error) {
			text, filler, length := args[0].Bytes, args[1].Bytes, args[2].Int
			missing := length - e.characters(text)
			switch {
			case length < 0:
				return null, nil
			case missing <= 0:
				return bytesValue(text[:e.offset(text, length)])
			case len(filler) == 0 || length > maxComputedText/4:
				return null, Unsupported("padding with an empty string, or to over %d characters", maxComputedText/4)
			}
			filler = bytes.Repeat(filler, int(missing/e.characters(filler))+1)
			if filler = filler[:e.offset(filler, missing)]; left {
				return bytesValue(append(filler, text...))
			}
			return bytesValue(slices.Concat(text, filler))
		}, e, texts[1], b.count(args[1]))
	}
}

func (b *Builder) repeat(args []Expr) Expr {
	e := b.plainText(args[0])
	return b.call(e.derived(min(e.Size, maxComputedText)*atMost(args[1])), func(args schema.Row, _ []byte) (schema.Value, error) {
		times := min(max(args[1].Int, 0), maxComputedText+1)
		if err := checkTextSize(times * int64(len(args[0].Bytes))); err != nil {
			return null, err
		}
		return bytesValue(bytes.Repeat(args[0].Bytes, int(times)))
	}, e, b.count(args[1]))
}

func (b *Builder) reverse(args []Expr) Expr {
	e := b.plainText(args[0])
	return b.call(e.derived(e.Size), func(args schema.Row, reversed []byte) (schema.Value, error) {
		if e.IsUTF8() {
			runes := bytes.Runes(args[0].Bytes)
			slices.Reverse(runes)
			return bytesValue([]byte(string(runes)))
		}
		reversed = append(reversed, args[0].Bytes...)
		slices.Reverse(reversed)
		return bytesValue(reversed)
	}, e)
}

// atMost bounds a count.
func atMost(count Expr) int64 {
	if n, ok := count.ConstInt(); ok {
		return min(max(n, 0), maxComputedText)
	}
	return maxComputedText
}

func (b *Builder) space(args []Expr) Expr { return b.repeat([]Expr{b.String([]byte{' '}), args[0]}) }

func (b *Builder) insert(args []Expr) Expr {
	if b.mariaDB() && args[0].Kind != 0 && !args[0].isString() && !b.text(args[3]).ascii {
		return b.Refuse("INSERT of text into %s, which MariaDB garbles; CAST that AS CHAR", describe(args[0]))
	}
	texts := b.likeFirst([]Expr{args[0], args[3]})
	e := texts[0]
	return b.call(e.derived(totalSize(texts)), func(args schema.Row, _ []byte) (schema.Value, error) {
		text, position, length := args[0].Bytes, args[2].Int, args[3].Int
		switch characters := e.characters(text); {
		case position == characters+1 && characters < int64(len(text)) && !b.mariaDB():
			// MySQL judges the position by the bytes, and so appends.
			length = 0
		case position < 1 || position > characters:
			return args[0], nil
		case length < 0:
			length = characters
		}
		start := e.offset(text, position-1)
		text = slices.Concat(text[:start], args[1].Bytes, text[start+e.offset(text[start:], length):])
		return schema.Value{Bytes: text}, checkTextSize(int64(len(text)))
	}, e, texts[1], b.count(args[1]), b.count(args[2]))
}
