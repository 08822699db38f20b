package expr

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// coercibility ranks the claims to decide a collation. The lowest wins.
type coercibility int8

const (
	explicit  coercibility = iota - 1 // COLLATE
	implicit                          // a column
	system                            // a function such as USER()
	casted                            // CAST and CONVERT, from MariaDB 11.6
	variable                          // a user's variable, likewise
	coercible                         // a literal
	numeric                           // a number or a date as text
	ignorable                         // NULL
)

func binaryResult(size int64) Expr {
	return Expr{Type: schema.Type{Kind: schema.Binary, Size: size}}
}

func textResult(collation string, size int64, rank coercibility) Expr {
	e := binaryResult(size)
	if e.coercibility = rank; collation != "binary" {
		e.Kind, e.Charset, e.Collation = schema.Text, charset.OfCollation(collation), charset.Canonical(collation)
	}
	return e
}

// connectionText is the type of ASCII that a function makes up.
func (b *Builder) connectionText(size int64, rank coercibility) Expr {
	e := textResult(b.Collation, size, rank)
	e.ascii = true
	if set, ok := charset.Lookup(e.Charset); ok && set.MinWidth > 1 {
		b.Refuse("computed text on a connection in %s", e.Charset)
	}
	return e
}

func (e *Expr) charsetName() string {
	if e.Charset == "" {
		return "binary"
	}
	return e.Charset
}

func (e *Expr) collationName() string {
	if e.Charset == "" {
		return "binary"
	}
	return e.Collation
}

// derived is the type of a string computed from e.
func (e *Expr) derived(size int64) Expr {
	result := textResult(e.collationName(), size, e.coercibility)
	result.ascii = e.ascii
	return result
}

// isPlain tells whether a character set is UTF-8, or extends ASCII with one byte for each character.
func isPlain(name string) bool {
	set, ok := charset.Lookup(name)
	return name == "binary" || strings.HasPrefix(name, "utf8") || ok && set.MaxWidth == 1 && name != "swe7"
}

// String returns a string literal, which arrives in UTF-8.
func (b *Builder) String(text []byte) Expr {
	e := textResult(b.Collation, int64(len(text)), coercible)
	e.ascii = charset.IsASCII(text)
	if e.Kind == schema.Text && e.Charset != "utf8mb4" {
		converted, err := charset.ConvertExactly(nil, text, "utf8mb4", e.Charset)
		if err != nil {
			return b.Refuse("a literal that the connection's character set cannot hold")
		}
		text = converted
	}
	return constant(e, schema.Value{Bytes: text})
}

// Introduced returns a literal such as _latin1'x', whose bytes are in that character set.
func (b *Builder) Introduced(name string, text []byte) Expr {
	e := textResult(b.defaultCollation(name), int64(len(text)), coercible)
	e.ascii = charset.IsASCII(text)
	if !isPlain(e.charsetName()) {
		return b.Refuse("a literal in %s", name)
	}
	return constant(e, schema.Value{Bytes: text})
}

// HexLiteral returns x'1F' or b'01'.
func HexLiteral(data []byte) Expr {
	e := Constant(binaryResult(int64(len(data))).Type, schema.Value{Bytes: data})
	e.twoFaced = true
	return e
}

func (b *Builder) defaultCollation(charsetName string) string {
	if charsetName == "binary" {
		return charsetName
	}
	set, ok := charset.Lookup(charsetName)
	if !ok {
		b.Refuse("the character set %s", charsetName)
		return "binary"
	}
	if b.mariaDB() && b.Version >= 110200 {
		for pair := range strings.SplitSeq(b.Setting("character_set_collations", ""), ",") {
			if name, ok := strings.CutPrefix(pair, set.Name+"="); ok {
				return name
			}
		}
	}
	name, _ := set.DefaultCollation(b.mariaDB())
	return name
}

// ranksCasts tells whether a column's collation wins over that of a CAST or a variable.
func (b *Builder) ranksCasts() bool { return b.mariaDB() && b.Version >= 110600 }

// longestDouble is the room that MySQL gives to a DOUBLE as a string. What needs more it respells.
const longestDouble = 22

// text returns e as a Text or Binary, as the server would print it.
func (b *Builder) text(e Expr) Expr {
	switch {
	case e.shown != nil:
		return *e.shown
	case e.branchText != nil:
		return e.branchText()
	case e.twoTexted:
		return b.Refuse("a CASE or IF among floats, YEAR or ZEROFILL and other numbers, as a string after another step; CAST each branch")
	case e.param && e.Kind != schema.Integer && !e.isString():
		return b.refuseParam()
	case e.Kind == 0:
		return constant(b.connectionText(0, ignorable), null)
	case e.Kind == schema.Text && e.Fixed && b.PadChar:
		return b.Refuse("a CHAR column in an expression under PAD_CHAR_TO_FULL_LENGTH")
	case e.Kind == schema.Text, e.Kind == schema.Binary:
		return e
	case e.Kind == schema.JSON:
		return e.retyped(textResult(cmp.Or(e.Collation, "utf8mb4_bin"), 1<<32-1, implicit).Type)
	case e.Kind == schema.Bit, e.Kind == schema.Geometry, e.Kind == schema.Vector:
		return b.Refuse("%s as a string", describe(e))
	case (e.Zerofill || e.Kind == schema.Year || e.Kind == schema.Float) && e.Column == nil && !e.Const:
		return b.Refuse("a ZEROFILL, YEAR or FLOAT value other than a table's column, as a string")
	}
	var result Expr
	if e.isString() {
		result = textResult(e.collationName(), int64(len(bytes.Join(e.Members, []byte{','}))), e.coercibility)
	} else {
		result = b.connectionText(int64(displayWidth(e)), numeric)
	}
	e = b.Stored(e)
	format := &schema.Format{Flavor: b.Flavor, Zone: b.Zone}
	return b.withinClaim(b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		text, err := e.AppendText(scratch, args[0], format)
		if e.isFloat() && len(text) > longestDouble && (e.Fixed || !b.mariaDB()) {
			return null, Unsupported("a DOUBLE of over %d characters as a string", longestDouble)
		}
		if e.isFloat() && e.Fixed && len(text) > e.Precision && e.Precision > 0 && b.mariaDB() {
			return null, Unsupported("a DOUBLE(M,D) of over M characters as a string, which the source's temporary tables cut")
		}
		return schema.Value{Bytes: text}, err
	}, e), e)
}

// plainText is text in a character set that our string functions can walk.
func (b *Builder) plainText(e Expr) Expr {
	e = b.text(e)
	if !isPlain(e.charsetName()) {
		return b.Refuse("string functions on text in %s", e.Charset)
	}
	return b.wellFormed(e)
}

// wellFormed refuses a literal whose bytes are not text.
func (b *Builder) wellFormed(e Expr) Expr {
	if e.Const && e.IsUTF8() && !utf8.Valid(e.Value.Bytes) {
		return b.Refuse("a literal that is not valid UTF-8, except against a binary string")
	}
	return e
}

// commonText returns the list as strings of one collation, chosen by the server's rules.
func (b *Builder) commonText(list []Expr) []Expr {
	texts := mapped(list, b.text)
	winner, ascii, conflict := texts[0], true, ""
	for _, e := range texts {
		ascii = ascii && e.ascii
		switch {
		case e.coercibility > winner.coercibility:
		case e.coercibility < winner.coercibility:
			winner, conflict = e, ""
		case e.collationName() == winner.collationName(), outranks(&winner, &e):
		case outranks(&e, &winner):
			winner = e
		default:
			conflict = e.Collation
		}
	}
	if conflict != "" {
		b.Refuse("a mix of the collations %s and %s", winner.Collation, conflict)
	}
	return mapped(texts, func(e Expr) Expr {
		result := winner.derived(e.Size)
		// A function that is always NULL is no constant for the server, if another of its arguments is none.
		varies := !e.Const || e.Value.Null && e.coercibility != ignorable
		if result.ascii = ascii; varies && !e.ascii && !canHold(&winner, &e) {
			return b.Refuse("a mix of the collations %s and %s", winner.Collation, e.collationName())
		}
		return b.convert(e, result, charset.ConvertExactly)
	})
}

// outranks tells whether x's collation wins over y's when their claims are equal.
func outranks(x, y *Expr) bool {
	switch {
	case x.Kind == schema.Binary || y.Kind == schema.Binary:
		return x.Kind == schema.Binary
	case x.coercibility == explicit:
		return false
	case x.Charset == y.Charset:
		return strings.HasSuffix(x.Collation, "_bin") && !strings.HasSuffix(y.Collation, "_bin")
	}
	return x.IsUTF8() && canHold(x, y) && isPlain(y.Charset)
}

// canHold tells whether the character set of x has every character of y's.
func canHold(x, y *Expr) bool {
	return x.Kind == schema.Binary || x.Charset == y.Charset || y.Charset == "ascii" ||
		y.Kind == schema.Text && (x.Charset == "utf8mb4" || x.Charset == "utf8mb3" && isPlain(y.Charset) && !y.IsUTF8())
}

// convert returns a string with the type of result.
func (b *Builder) convert(e, result Expr, how func(dst, text []byte, from, to string) ([]byte, error)) Expr {
	from, to := e.charsetName(), result.charsetName()
	result.Nullable = e.Nullable
	result = result.madeOf(e)
	switch {
	case e.Const && (from == to || to == "binary"):
		return b.wellFormed(constant(result, e.Value))
	case !e.Const && (from == to || from == "utf8mb3" && to == "utf8mb4" || to == "binary" && !e.IsUTF8()):
		return result.At(e.SQL)
	case to == "binary":
		return result.At("encode(" + e.SQL + ")")
	case !e.Const && from != "binary" && !b.mariaDB():
		b.Recodings++
	}
	return b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		source := from
		if from == "binary" {
			// The bytes are taken as they are, if they are text in the target set.
			if !isPlain(to) || result.IsUTF8() && !utf8.Valid(args[0].Bytes) {
				return null, Unsupported("bytes that are not text in %s", to)
			}
			if !result.IsUTF8() {
				return args[0], nil
			}
			source = "utf8mb4"
		}
		text, err := how(scratch, args[0].Bytes, source, to)
		if err != nil {
			return null, Unsupported("text that %s cannot hold", to)
		}
		return bytesValue(text)
	}, b.wellFormed(e))
}

// Collate applies COLLATE.
func (b *Builder) Collate(e Expr, name string) Expr {
	result := textResult(strings.ToLower(name), e.Size, explicit)
	if !e.isString() || e.charsetName() != result.charsetName() {
		return b.Refuse("COLLATE %s on %s in %s", name, describe(e), e.charsetName())
	}
	b.collation(result)
	return b.convert(b.text(e), result, charset.ConvertExactly)
}

// collation looks up the collation of a Text. It returns nil for a Binary, and after a refusal.
func (b *Builder) collation(e Expr) *charset.Collation {
	if e.Kind != schema.Text {
		return nil
	}
	collation, ok := charset.LookupCollation(e.Collation, b.mariaDB())
	if !ok {
		b.Refuse("comparing text under the collation %s", e.Collation)
	}
	return collation
}
