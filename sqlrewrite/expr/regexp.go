package expr

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
)

// MySQL matches with ICU and MariaDB with PCRE. Go's engine agrees with both on the
// syntax that they all share, and on text whose characters they all class alike.

// pattern is a regular expression, and what it makes doubtful in a text.
type pattern struct {
	*regexp.Regexp
	folds, foldsSharpS, classes, boundaries, lines, anchorsEnd bool
}

// patternPart is the next part of an expression: an escape, a bracket, a group's start, a count or a character.
var patternPart = regexp.MustCompile(`(?s)^(?:\\.|\[\^?(?:\[:\w+:\]|\\.|[^\[\]\\])+\]|\(\?:|(?:[*+?]|\{\d+(?:,\d*)?\})\??|.)`)

// classPart is the next part inside a bracket.
var classPart = regexp.MustCompile(`(?s)^(?:\[:\w+:\]|\\.|.)`)

func namedClass(name string) string {
	return map[string]string{
		`\d`: `0-9`, `\w`: `\p{L}0-9_`, `\s`: ` \t\n`, "[:digit:]": `0-9`, "[:alpha:]": `\p{L}`, "[:alnum:]": `\p{L}0-9`,
		"[:space:]": ` \t\n`, "[:blank:]": ` \t`, "[:xdigit:]": `0-9A-Fa-f`,
	}[name]
}

func isPlainEscape(part string) bool {
	return len(part) == 2 && part[0] == '\\' && strings.Contains(`\.+*?()|[]{}^$-/@#%,:"'tn`, part[1:])
}

// translate returns an expression in Go's syntax, or false if the engines may read it differently.
func (p *pattern) translate(text string) (translated string, ok bool) {
	repeatable := false
	for text != "" {
		part := patternPart.FindString(text)
		text = text[len(part):]
		isCount := strings.Contains("*+?", part[:1]) || part[0] == '{' && len(part) > 1
		if isCount && !repeatable {
			return "", false
		}
		repeatable = !isCount && !slices.Contains([]string{"(", "(?:", "|", "^", "$", `\b`}, part)
		switch class := namedClass(strings.ToLower(part)); {
		case part == `\b`:
			p.boundaries = true
		case part[0] == '\\' && class != "":
			p.classes = true
			if part == strings.ToUpper(part) {
				class = "^" + class
			}
			part = "[" + class + "]"
		case part[0] == '[' && len(part) > 1:
			if part, ok = p.translateBracket(part); !ok {
				return "", false
			}
		case part == "." || part == "$":
			p.lines, p.anchorsEnd = true, p.anchorsEnd || part == "$"
		case part[0] == '\\' && !isPlainEscape(part), len(part) == 1 && strings.Contains("[]{}", part):
			return "", false
		}
		translated += part
	}
	return translated, translated != ""
}

func (p *pattern) translateBracket(text string) (translated string, ok bool) {
	// ICU has operators on sets, strings in braces and [:name:] without a bracket around it.
	if strings.Contains(text, "&&") || strings.Contains(text, "--") || strings.HasPrefix(text, "[:") || strings.ContainsAny(text, "{}") {
		return "", false
	}
	for text != "" {
		part := classPart.FindString(text)
		text = text[len(part):]
		switch class := namedClass(part); {
		case class != "":
			if strings.HasPrefix(text, "-") && text != "-]" || strings.HasSuffix(translated, "-") {
				return "", false
			}
			part, p.classes = class, true
			if text == "-]" {
				text = `\-]`
			}
		case len(part) > 1 && (part[0] == '[' || part[0] == '\\' && !isPlainEscape(part)):
			return "", false
		}
		translated += part
	}
	return translated, true
}

// doubts tells whether the engines may class a character differently.
func (p *pattern) doubts(r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return (p.lines || p.classes) && (r < '\t' || '\n' < r && r < ' ')
	case r == 'ß':
		return p.foldsSharpS || p.boundaries
	case hasSettledCase(r) && !strings.ContainsRune("ŉΐΰς\u0387", r), unicode.Is(unicode.Han, r) && r >= 0x4E00 && r <= 0x9FA5:
		return p.boundaries
	case unicode.In(r, unicode.So, unicode.Sc) && unicode.SimpleFold(r) == r && (r < 0x1F100 || r > 0x1F1FF):
		return false
	}
	return p.classes || p.boundaries || p.folds && (unicode.IsLetter(r) && !unicode.Is(unicode.Lo, r) || unicode.SimpleFold(r) != r) ||
		p.lines && (r == 0x85 || r == 0x2028 || r == 0x2029)
}

func (p *pattern) check(text []byte) error {
	if bytes.ContainsFunc(text, p.doubts) || p.anchorsEnd && bytes.HasSuffix(text, []byte{'\n'}) {
		return Unsupported("a regular expression on a line break or a character that the source's engine may class otherwise")
	}
	return nil
}

// compile returns the pattern of args[1], the arguments in UTF-8, and the type of a result that is text.
func (b *Builder) compile(args []Expr, flags string) (p *pattern, texts []Expr, result Expr) {
	texts = b.commonText(args)
	result = texts[0].derived(maxComputedText)
	if slices.ContainsFunc(args, func(e Expr) bool { return e.Kind == schema.Binary }) || !allConst(texts[1:]) || strings.Trim(flags, "ci") != "" {
		b.Refuse("a regular expression on binary strings, one that is not a constant, or a match type other than c and i")
	}
	if b.mariaDB() && b.Setting("default_regex_flags", "") != "" {
		b.Refuse("a regular expression under default_regex_flags")
	}
	p = &pattern{folds: strings.HasSuffix(flags, "i") || flags == "" && strings.HasSuffix(result.Collation, "_ci")}
	texts = mapped(texts, func(e Expr) Expr {
		return b.convert(e, textResult("utf8mb4_bin", e.Size, implicit), charset.ConvertExactly)
	})
	if b.err != nil || texts[1].isNull() {
		return p, texts, result
	}
	source := string(texts[1].Value.Bytes)
	// ICU lets ß match ss.
	p.foldsSharpS = p.folds && !b.mariaDB() && (strings.Contains(strings.ToLower(source), "ss") || strings.Contains(source, "ß"))
	translated, ok := p.translate(source)
	if p.folds {
		translated = "(?i)" + translated
	}
	var err error
	b.HoldsRegexp = true
	if p.Regexp, err = regexp.Compile(translated); !ok || err != nil || strings.ContainsFunc(source, p.doubts) {
		b.Refuse("the regular expression %.80q; it takes classes, groups, alternatives, anchors and counts", source)
	}
	return p, texts, result
}

// regexpLike is REGEXP, and REGEXP_LIKE with its match type.
func (b *Builder) regexpLike(args []Expr) Expr {
	flags := ""
	if len(args) > 2 {
		if flags = string(args[2].Value.Bytes); !args[2].Const || args[2].Kind != schema.Text {
			return b.Refuse("a match type that is not a constant")
		}
	}
	p, texts, _ := b.compile(args[:2], flags)
	e := b.predicate(func(args schema.Row, _ []byte) (schema.Value, error) {
		matches, _ := boolValue(p.Match(args[0].Bytes))
		return matches, p.check(args[0].Bytes)
	}, texts...)
	e.collated = true
	return e
}

// onMatches applies f to text in UTF-8. The engines differ on where they find empty matches.
func (b *Builder) onMatches(args []Expr, givesText bool, f func(p *pattern, args schema.Row) schema.Value) Expr {
	b.likeFirst(args)
	p, texts, result := b.compile(args, "")
	computed := integerResult(10)
	computed.collated = true
	if givesText {
		computed = texts[0].derived(result.Size)
	}
	e := b.call(computed, func(args schema.Row, _ []byte) (schema.Value, error) {
		matches := p.FindAll(args[0].Bytes, -1)
		if slices.ContainsFunc(matches, func(match []byte) bool { return len(match) == 0 }) {
			return null, Unsupported("the place of a regular expression that matches an empty string")
		}
		if err := checkTextSize(int64(len(args[0].Bytes) + len(matches)*len(args[len(args)-1].Bytes))); err != nil {
			return null, err
		}
		return f(p, args), p.check(args[0].Bytes)
	}, texts...)
	if givesText {
		b.matched = append(b.matched, e.SQL)
		return b.convert(e, result, charset.ConvertExactly)
	}
	return e
}

func (b *Builder) regexpInstr(args []Expr) Expr {
	return b.onMatches(args, false, func(p *pattern, args schema.Row) schema.Value {
		at := p.FindIndex(args[0].Bytes)
		if at == nil {
			return schema.Value{}
		}
		return schema.Value{Int: int64(utf8.RuneCount(args[0].Bytes[:at[0]]) + 1)}
	})
}

func (b *Builder) regexpSubstr(args []Expr) Expr {
	return b.onMatches(args, true, func(p *pattern, args schema.Row) schema.Value {
		match := p.Find(args[0].Bytes)
		return schema.Value{Bytes: match, Null: match == nil && !b.mariaDB()}
	})
}

func (b *Builder) regexpReplace(args []Expr) Expr {
	if args[2].isNull() || bytes.ContainsAny(args[2].Value.Bytes, `$\`) {
		return b.Refuse(`REGEXP_REPLACE by NULL, or by text with $ or \`)
	}
	return b.onMatches(args, true, func(p *pattern, args schema.Row) schema.Value {
		return schema.Value{Bytes: p.ReplaceAllLiteral(args[0].Bytes, args[2].Bytes)}
	})
}
