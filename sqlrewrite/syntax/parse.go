package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema/sqlerr"
	"shim/reconstruct/schema/sqltext"
)

// Parse reads one statement of a session that is not pinned. It returns nil for a live one.
func Parse(sql string, mode sqltext.Mode) *Statement { return Scope{}.Parse(sql, mode) }

// Parse reads one statement. It returns nil for a live one.
func (scope Scope) Parse(sql string, mode sqltext.Mode) *Statement {
	found := survey(sql, mode)
	if !found.any() && !scope.Pinned && !scope.AfterOurs {
		return nil
	}
	p := parser{sql: sql, mode: mode, scope: scope, claimed: found.certain || scope.Pinned, statement: &Statement{Kind: Other}}
	if found.hinted != nil {
		p.claimed = true
		p.refuse(found.hinted)
	}
	if len(sql) > MaxBytes || found.tokens > MaxTokens {
		p.unsupported("a statement of more than %d MiB or %d tokens", MaxBytes>>20, MaxTokens)
	} else {
		p.read(found.tokens)
		p.parse()
		p.guardFoundRows()
	}
	if !p.claimed && !found.systemTime {
		return nil
	}
	p.statement.Native = !p.claimed
	return p.statement
}

type parser struct {
	sql   string
	mode  sqltext.Mode
	scope Scope
	// tokens leave out hints and the final semicolon. at is the next to read.
	tokens []sqltext.Token
	at     int
	// dropped marks the tokens that Plain leaves out.
	dropped []bool
	// params are the offsets of the placeholders.
	params []int
	// ctes are the names of the common table expressions in scope.
	ctes []string
	// unsure tells that the source may find a table where we found none.
	unsure bool
	// claimed tells that the statement is shim's on any server.
	claimed   bool
	statement *Statement
}

func (p *parser) read(count int) {
	p.tokens = make([]sqltext.Token, 0, count)
	scanner := sqltext.NewScanner(p.sql, p.mode)
	for t := scanner.Next(); t.Kind != sqltext.End; t = scanner.Next() {
		switch t.Kind {
		case sqltext.Hint:
			p.hint(t.Text)
			continue
		case sqltext.Placeholder:
			p.params = append(p.params, t.Start)
		case sqltext.Unterminated:
			p.malformed(t, "a quote or a comment is not closed")
		default:
		}
		p.tokens = append(p.tokens, t)
	}
	for len(p.tokens) > 0 && p.tokens[len(p.tokens)-1].Is(";") {
		p.tokens = p.tokens[:len(p.tokens)-1]
	}
	p.dropped = make([]bool, len(p.tokens))
	p.statement.Params = len(p.params)
}

func (p *parser) parse() {
	p.limits()
	p.explain()
	p.into()
	switch first := p.peek(0); {
	case first.Is("USE"):
		if p.use(); p.statement.Kind != Use && p.scope.Pinned {
			p.malformed(p.peek(1), "expected the name of a database")
		}
	case first.Is("SET") && p.setPin():
	case first.Is("CALL") && (p.window().atBareCall() || ownDatabase(p.peek(1)) == StateDB && p.peek(2).Is(".")):
		p.call()
	case first.Is("SHOW") && p.show():
	case p.describesOwnTable():
		p.claimed = true
		p.unsupported("DESCRIBE and SHOW COLUMNS on its own tables: use SELECT * ... LIMIT 1, or SHOW CREATE TABLE ... AS OF")
	case p.isSelect():
		p.query()
	case p.scope.Pinned:
		p.pinnedCommand()
	case isOneOf(first, "PREPARE", "EXECUTE") && !p.claimed:
		p.dynamic()
	case isOneOf(first, "SHOW", "DESCRIBE", "DESC", "EXPLAIN") && len(p.scope.Dated) > 0, p.window().atDatabaseList():
		p.metadata()
	case first.Is("SET") && p.asksForFact() && !p.readsData():
		p.claimed = true
		p.forSource()
	default:
		p.unsupported("history in a statement that starts with %s: only a SELECT reads the past. To write old rows back, use INSERT ... SELECT or CALL repair(...)",
			strings.ToUpper(clip(first.Text)))
		p.group(0, false)
	}
}

// query reads a SELECT.
func (p *parser) query() {
	p.statement.Kind = Select
	p.group(0, false)
	p.expectEnd()
	p.plain()
	if (p.scope.Pinned || p.asksForFact() && p.statement.Into == nil) && !slices.Contains(p.dropped, true) && !p.readsData() {
		p.claimed = true
		p.forSource()
	} else if s := p.statement; p.scope.Pinned {
		p.screenEffects()
		s.OnlyCatalog = len(s.Tables) > 0 && !p.unsure && !s.Explain && s.At == nil &&
			!slices.ContainsFunc(s.Tables, func(t Table) bool { return t.Source != Catalog || t.At != nil })
	}
}

// asksForFact tells whether the source would get something wrong even in a session that is not pinned.
func (p *parser) asksForFact() bool {
	for i, t := range p.tokens {
		if isPinVariable(t) || p.scope.AfterOurs && p.isFoundRows(i) {
			return true
		}
	}
	return false
}

// isSelect looks past parentheses and common table expressions for the statement's verb.
func (p *parser) isSelect() bool {
	if !p.peek(0).Is("WITH") {
		return isOneOf(p.peek(0), "SELECT", "(", "TABLE") || p.scope.Pinned && p.peek(0).Is("VALUES")
	}
	for i := 0; i < len(p.tokens) && !p.tokens[i].Is("SELECT"); i = p.skip(i) {
		if isOneOf(p.tokens[i], "UPDATE", "DELETE", "INSERT", "REPLACE") {
			return false
		}
	}
	return true
}

// peek returns the token at a distance from the next one.
func (p *parser) peek(distance int) sqltext.Token {
	if i := p.at + distance; 0 <= i && i < len(p.tokens) {
		return p.tokens[i]
	}
	return sqltext.Token{Start: len(p.sql), End: len(p.sql)}
}

func (p *parser) window() *window {
	return &window{p.peek(-1), p.peek(0), p.peek(1), p.peek(2), p.peek(3)}
}

// accept moves past the keywords if they come next.
func (p *parser) accept(keywords ...string) bool {
	for i, keyword := range keywords {
		if !p.peek(i).Is(keyword) {
			return false
		}
	}
	p.at += len(keywords)
	return true
}

func (p *parser) expect(keyword string) {
	if !p.accept(keyword) {
		p.malformed(p.peek(0), "expected "+keyword)
	}
}

func (p *parser) expectEnd() {
	if p.at < len(p.tokens) {
		p.malformed(p.peek(0), "expected the end of the statement")
	}
}

// skip returns the index after token i, or after the parentheses that it opens.
func (p *parser) skip(i int) int {
	for depth := 0; i < len(p.tokens); {
		if p.tokens[i].Is("(") {
			depth++
		} else if p.tokens[i].Is(")") {
			depth--
		}
		if i++; depth <= 0 {
			break
		}
	}
	return i
}

// drop leaves out of Plain the tokens from start up to the next one.
func (p *parser) drop(start int) {
	for i := start; i < p.at; i++ {
		p.dropped[i] = true
	}
}

func (p *parser) plain() {
	s := p.statement
	s.Plain, s.Operand = p.text(0, len(p.tokens)), p.loneOperand()
	for i, t := range p.tokens {
		if p.dropped[i] {
			continue
		}
		if i > 0 && t.Kind == sqltext.String && p.tokens[i-1].Kind == sqltext.Word && isIntroducer(p.tokens[i-1]) {
			s.Introduces = s.Introduces || strings.ContainsFunc(t.Text, func(r rune) bool { return r >= 0x80 })
		}
	}
}

// loneOperand reads WHERE column = operand [LIMIT n] backwards from the end of Plain.
func (p *parser) loneOperand() *sqltext.Token {
	i := len(p.tokens)
	previous := func() sqltext.Token {
		for i--; i >= 0; i-- {
			if !p.dropped[i] {
				return p.tokens[i]
			}
		}
		return sqltext.Token{}
	}
	operand, t := previous(), previous()
	if operand.Kind == sqltext.Number && t.Is("LIMIT") {
		operand, t = previous(), previous()
	}
	if !t.Is("=") || operand.Kind != sqltext.Number && operand.Kind != sqltext.Placeholder {
		return nil
	}
	for previous().IsName() {
		if t = previous(); t.Is("WHERE") {
			return &operand
		} else if !t.Is(".") {
			break
		}
	}
	return nil
}

func isIntroducer(t sqltext.Token) bool { return t.Is("N") || strings.HasPrefix(t.Text, "_") }

// text joins the tokens that were not dropped. What stands between them is
// kept, since result columns are named by it, except for the comments that
// servers and the translator would not read alike.
func (p *parser) text(start, end int) Text {
	var sql strings.Builder
	if start < end {
		sql.Grow(p.tokens[end-1].End - p.tokens[start].Start)
	}
	var holes []Hole
	conditional := strings.Contains(p.sql, "/*!") || strings.Contains(p.sql, "/*M!") || strings.Contains(p.sql, "/*T!")
	for i := start; i < end; i++ {
		if p.dropped[i] {
			continue
		}
		t := p.tokens[i]
		if sql.Len() > 0 {
			gap := p.sql[p.tokens[i-1].End:t.Start]
			if strings.Contains(gap, "/*+") || conditional && strings.Contains(gap, "*") ||
				gap == "" && p.dropped[i-1] && !isOneOf(t, ")", ",") {
				gap = " "
			}
			sql.WriteString(gap)
		}
		if t.Kind == sqltext.Placeholder {
			param, _ := slices.BinarySearch(p.params, t.Start)
			holes = append(holes, Hole{Offset: sql.Len(), Param: param})
		}
		sql.WriteString(p.spelling(i))
	}
	return Text{SQL: sql.String(), Holes: holes}
}

// refuse keeps the first reason. Parsing goes on, because what follows decides whose statement it is.
func (p *parser) refuse(err error) {
	if p.statement.Refusal == nil {
		p.statement.Refusal = err
	}
}

func (p *parser) unsupported(format string, args ...any) {
	p.refuse(sqlerr.New(mysql.ER_NOT_SUPPORTED_YET, "shim does not support "+format, args...))
}

func (p *parser) malformed(near sqltext.Token, problem string) {
	p.refuse(sqlerr.New(mysql.ER_PARSE_ERROR, "You have an error in your SQL syntax: %s near '%s'", problem, clip(p.sql[near.Start:])))
}

// clip shortens a user's text for a message.
func clip(text string) string { return fmt.Sprintf("%.60s", text) }
