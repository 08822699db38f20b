package interpreter

import (
	"strconv"
	"strings"

	"shim/reconstruct/schema"
)

// lex splits SQL into words, 'strings' and operators. A word includes its dots.
func lex(sql string) []string {
	tokens := make([]string, 0, len(sql)/3)
	for at := 0; at < len(sql); {
		end := at + 1
		switch c := sql[at]; {
		case c == ' ':
			at++
			continue
		case c == '\'':
			end += strings.IndexByte(sql[end:], '\'') + 1
		case inWord(c):
			for end < len(sql) && inWord(sql[end]) {
				end++
			}
		case strings.IndexByte(operatorBytes, c) >= 0:
			for end < len(sql) && strings.IndexByte(operatorBytes, sql[end]) >= 0 {
				end++
			}
		}
		tokens, at = append(tokens, sql[at:end]), end
	}
	return tokens
}

// operatorBytes are those of which an operator can have several.
const operatorBytes = "<>=:/|"

func inWord(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '.' }

// compiler turns tokens into closures. Once it has declined, there are no more tokens.
type compiler struct {
	*machine
	tokens []string
	at     int
	funcs  []schema.Func
	defs   []*schema.Table
	// scope has the columns of the rows that expressions are given.
	scope []column
	// named lists the place in its scope of each column that has been read so far.
	named []int
	// operations counts those that are made for each row.
	operations int
}

func (c *compiler) peek() string {
	if c.err != nil || c.at == len(c.tokens) {
		return ""
	}
	return c.tokens[c.at]
}

func (c *compiler) take() string {
	token := c.peek()
	if token == "" {
		c.decline()
	} else {
		c.at++
	}
	return token
}

// accept takes all of the words, or none.
func (c *compiler) accept(words ...string) bool {
	start := c.at
	for _, word := range words {
		if c.peek() != word {
			c.at = start
			return false
		}
		c.at++
	}
	return true
}

func (c *compiler) expect(words ...string) { c.require(c.accept(words...)) }

func (c *compiler) require(known bool) {
	if !known {
		c.decline()
	}
}

func (c *compiler) number() int {
	n, err := strconv.Atoi(c.take())
	c.require(err == nil)
	return n
}

// text takes a string.
func (c *compiler) text() string {
	token := c.take()
	if len(token) < 2 || token[0] != '\'' {
		c.decline()
		return ""
	}
	return token[1 : len(token)-1]
}

// list reads items between commas.
func (c *compiler) list(item func()) {
	for item(); c.accept(","); {
		item()
	}
}

// skipTo moves past the next word that stands outside all parentheses, and not after DISTINCT.
func (c *compiler) skipTo(word string) {
	for depth, previous := 0, ""; c.err == nil; {
		token := c.take()
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
			c.require(depth >= 0)
		case token == word && depth == 0 && previous != "DISTINCT":
			return
		}
		previous = token
	}
}
