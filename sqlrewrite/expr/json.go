package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/reconstruct/schema/mysqljson"
)

// A computed document has the kind JSON on MariaDB too, where it is text that
// compares in ways of its own. It then keeps that text's collation.
func (b *Builder) jsonResult(collation string) Expr {
	e := Expr{Type: schema.Type{Kind: schema.JSON}}
	if b.mariaDB() {
		e.Collation = collation
	}
	return e
}

func isJSON(e Expr) bool { return e.Kind == schema.JSON }

func errNotJSON() error { return Unsupported("a JSON function on text that is not valid JSON") }

// document returns e as valid JSON: on MySQL, as that server prints it.
func (b *Builder) document(e Expr) Expr {
	switch {
	case e.Kind == schema.JSON:
		return e
	case e.Charset != "utf8mb4" || e.Kind != schema.Text:
		return b.Refuse("%s in %s as a JSON document", describe(e), e.charsetName())
	}
	return b.call(b.jsonResult(e.Collation), func(args schema.Row, _ []byte) (schema.Value, error) {
		text := args[0].Bytes
		if !json.Valid(text) {
			return null, errNotJSON()
		}
		if b.mariaDB() {
			return args[0], nil
		}
		text, err := mysqljson.Normalize(text)
		if err != nil {
			return null, errNotJSON()
		}
		return bytesValue(text)
	}, b.plainText(e))
}

// appendSpaced appends valid JSON with one space after each comma and colon, and no other.
func appendSpaced(dst, document []byte) []byte {
	quoted, escaped := false, false
	for _, c := range document {
		switch {
		case quoted:
			dst, quoted, escaped = append(dst, c), escaped || c != '"', !escaped && c == '\\'
		case c == ',' || c == ':':
			dst = append(dst, c, ' ')
		case c > ' ':
			dst, quoted = append(dst, c), c == '"'
		}
	}
	return dst
}

// enclose returns the items as an array or an object.
func enclose(open byte, items [][]byte) []byte {
	return slices.Concat([]byte{open}, bytes.Join(items, []byte(", ")), []byte{open + 2})
}

func (b *Builder) jsonUnquote(args []Expr) Expr {
	e := args[0]
	if e.Kind != schema.JSON && (e.Kind != schema.Text || e.Charset != "utf8mb4") {
		return b.Refuse("JSON_UNQUOTE of %s in %s", describe(e), e.charsetName())
	}
	return b.call(textResult("utf8mb4_bin", 1<<32-1, coercible), func(args schema.Row, _ []byte) (schema.Value, error) {
		return unquoted(args[0].Bytes)
	}, b.plainText(e))
}

func unquoted(quoted []byte) (schema.Value, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(quoted), []byte{'"'}) {
		return bytesValue(quoted)
	}
	var text string
	// Half a surrogate pair comes back as the replacement character.
	if quoted[0] != '"' || quoted[len(quoted)-1] != '"' || json.Unmarshal(quoted, &text) != nil || strings.ContainsRune(text, utf8.RuneError) {
		return null, errNotJSON()
	}
	return bytesValue([]byte(text))
}

func (b *Builder) jsonQuote(args []Expr) Expr {
	if args[0].Kind != schema.Text {
		return b.Refuse("JSON_QUOTE of %s", describe(args[0]))
	}
	e := b.quoted(args[0])
	return b.convert(e, textResult("utf8mb4_bin", 6*e.Size+2, coercible), charset.ConvertExactly)
}

func (b *Builder) jsonValid(args []Expr) Expr {
	if args[0].Kind != schema.JSON && (args[0].Kind != schema.Text || !args[0].IsUTF8()) {
		return b.Refuse("JSON_VALID of %s in %s", describe(args[0]), args[0].charsetName())
	}
	return b.predicate(func(args schema.Row, _ []byte) (schema.Value, error) {
		text := args[0].Bytes
		_, err := mysqljson.Normalize(text)
		// The servers' parsers have their own ways with numbers, escapes and depth.
		if err != nil && (json.Valid(text) || b.mariaDB() && bytes.ContainsAny(text, `.\`) && bytes.ContainsAny(text, `{["0123456789`)) ||
			err == nil && (bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) || b.mariaDB() && depthOf(text) > 30) {
			return null, Unsupported("JSON_VALID of text that parsers judge differently")
		}
		return boolValue(err == nil)
	}, b.plainText(args[0]))
}

// depthOf bounds how deep a document nests.
func depthOf(document []byte) (depth int) {
	for c := range children(bytes.TrimSpace(document)) {
		depth = max(depth, depthOf(c.value)+1)
	}
	return depth
}

// jsonNumber returns the text of a document that is a number.
func (b *Builder) jsonNumber(e Expr) Expr {
	return b.checked(b.text(e), func(v schema.Value) bool { return isJSONNumber(v.Bytes) }, "a JSON value that is not a number, as a number")
}

func (b *Builder) jsonArray(args []Expr) Expr {
	collation := ""
	if b.mariaDB() {
		collation = b.commonText(args)[0].Collation
	}
	return b.callWithNulls(b.jsonResult(collation), func(args schema.Row, _ []byte) (schema.Value, error) {
		items := make([][]byte, len(args))
		for i := range args {
			items[i] = args[i].Bytes
		}
		text := enclose('[', items)
		return schema.Value{Bytes: text}, checkTextSize(int64(len(text)))
	}, mapped(args, b.jsonValue)...)
}

// compareNames gives the order of an object's members on MySQL.
func compareNames(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) }

func (b *Builder) jsonObject(args []Expr) Expr {
	type member struct {
		name  []byte
		value Expr
	}
	var members []member
	for pair := range slices.Chunk(args, 2) {
		name := pair[0].Value.Bytes
		if len(pair) < 2 || !pair[0].Const || !pair[0].ascii || pair[0].Charset != "utf8mb4" ||
			slices.ContainsFunc(members, func(m member) bool { return bytes.Equal(m.name, name) }) {
			return b.Refuse("JSON_OBJECT with names that are not distinct ASCII literals in utf8mb4")
		}
		members = append(members, member{name, b.jsonValue(pair[1])})
	}
	if !b.mariaDB() {
		slices.SortFunc(members, func(x, y member) int { return compareNames(string(x.name), string(y.name)) })
	}
	var collation string
	if b.mariaDB() {
		collation = b.commonText(args)[0].Collation
	}
	values := make([]Expr, len(members))
	for i, m := range members {
		values[i] = m.value
	}
	return b.callWithNulls(b.jsonResult(collation), func(args schema.Row, text []byte) (schema.Value, error) {
		text = append(text, '{')
		for i, m := range members {
			if i > 0 {
				text = append(text, ", "...)
			}
			text = append(append(mysqljson.AppendString(text, m.name), ": "...), args[i].Bytes...)
		}
		return schema.Value{Bytes: append(text, '}')}, checkTextSize(int64(len(text)))
	}, values...)
}

// jsonValue returns e as JSON text, which is never NULL.
func (b *Builder) jsonValue(e Expr) Expr {
	return b.callWithNulls(textResult("utf8mb4_bin", 1<<32-1, implicit), func(args schema.Row, _ []byte) (schema.Value, error) {
		if args[0].Null {
			return bytesValue([]byte("null"))
		}
		return args[0], nil
	}, b.jsonText(e))
}

func (b *Builder) jsonText(e Expr) (text Expr) {
	switch {
	case e.Kind == schema.JSON, e.Kind == 0:
		text = b.text(e)
	case e.param, e.twoFaced, e.Zerofill, e.hidden > 0, e.shown != nil:
		return b.Refuse("a parameter, a ZEROFILL, a quotient or a choice among types as a JSON value")
	case e.Const && e.condition != "":
		text = b.String(strconv.AppendBool(nil, e.Value.Int != 0))
	case e.Kind == schema.Decimal && !b.mariaDB() && e.Scale > 0 && e.holding != holding{}:
		text = b.heldText(e)
	case e.isExact() && (e.Column != nil || e.Kind == schema.Decimal || e.counted):
		// Other integers could be booleans.
		text = b.text(e)
	case e.Kind == schema.Date, e.Kind == schema.DateTime:
		if e.Kind == schema.DateTime && !b.mariaDB() {
			e.Scale = maxFraction
		}
		text = b.quoted(b.text(e))
	case e.Charset != "utf8mb4" || b.mariaDB() && (e.Column == nil && !e.Const || e.Size > 1<<24):
		// MariaDB's LONGTEXT could be a document.
		return b.Refuse("%s as a JSON value; it takes JSON, utf8mb4 text, dates and exact numbers", describe(e))
	default:
		text = b.quoted(e)
	}
	return text
}

func (b *Builder) quoted(e Expr) Expr {
	e = b.plainText(e)
	return b.call(e.derived(e.Size), func(args schema.Row, scratch []byte) (schema.Value, error) {
		if b.mariaDB() && bytes.ContainsFunc(args[0].Bytes, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
			return null, Unsupported("text with control characters as a JSON value")
		}
		return bytesValue(mysqljson.AppendString(scratch, args[0].Bytes))
	}, e)
}
