package syntax

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"shim/reconstruct/schema/sqltext"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

func filled(t Text) string { return t.Fill(func(param int) string { return fmt.Sprint("$", param) }) }

func describe(s *Statement) []string {
	if s == nil {
		return []string{"live"}
	}
	var lines []string
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	addExpr := func(label string, e *Expr) {
		if e != nil {
			add(e.IsString, "%s string %s", label, e.Value)
			add(!e.IsString, "%s %s", label, strings.TrimSpace(filled(e.Text)))
		}
	}
	add(s.Native, "native")
	if s.Refusal != nil {
		return append(lines, strings.TrimSuffix(s.Refusal.Error(), ". "+spellings))
	}
	add(s.Kind == Select, "%s", strings.TrimSpace(filled(s.Plain)))
	add(s.Explain, "explain")
	if into := s.Into; into != nil {
		add(true, "into %s %q: %s ... %s", into.Table, into.Columns, into.Insert, filled(into.OnDuplicate))
		add(into.Create != nil, "create %+v", into.Create)
	}
	add(s.Kind == Use, "use %s", s.Database)
	add(s.Kind == SetPin, "pin, after: %s", filled(s.Plain))
	add(s.Kind == Metadata || s.OnlyCatalog, "metadata")
	add(s.Kind == Ignored, "ignored")
	add(s.Kind == Session, "for the source: %s", s.WithFacts(func(fact Fact) string { return fmt.Sprint("fact", fact) }))
	add(s.Kind == ShowCreate, "show create")
	add(s.Kind == Call, "call %s", s.Procedure)
	for _, table := range s.Tables {
		add(true, "%s %s", [...]string{"table", "diff", "state", "listing", "catalog", "versions"}[table.Source], table.Name)
		addExpr("  from", table.From)
		addExpr("  at", table.At)
	}
	addExpr("others at", s.At)
	for i := range s.Args {
		addExpr("argument", &s.Args[i])
	}
	if s.Operand != nil {
		add(true, "operand %s", s.Operand.Text)
	}
	add(s.Introduces, "introduces")
	return lines
}

func TestStatements(t *testing.T) {
	const path = "testdata/statements.txt"
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for line := range strings.Lines(string(want)) {
		if line[0] == '\t' {
			continue
		}
		got.WriteString(line)
		if line[0] == '#' || line[0] == '\n' {
			continue
		}
		sql, mode := strings.TrimSpace(line), sqltext.Mode{Version: 80402}
		sql, mode.ANSIQuotes = strings.CutPrefix(sql, "[ansi] ")
		sql, mode.NoBackslashEscapes = strings.CutPrefix(sql, "[nobackslash] ")
		scope := Scope{Dated: DatedNames(sql, mode)}
		sql, scope.Pinned = strings.CutPrefix(sql, "[pinned] ")
		statement := scope.Parse(sql, mode)
		if statement != nil && !scope.Pinned && (!Mentions([]byte(sql)) || !MayClaim(sql, sqltext.Mode{Version: 80402})) {
			t.Errorf("a quick test misses %s", sql)
		}
		got.WriteString("\t" + strings.Join(describe(statement), "\n\t") + "\n")
	}
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	wantLines := strings.Split(string(want), "\n")
	for i, line := range strings.Split(got.String(), "\n") {
		if i >= len(wantLines) || line != wantLines[i] {
			t.Fatalf("%s:%d: got %s", path, i+1, line)
		}
	}
}

func TestQuickTestsNeverHideAStatement(t *testing.T) {
	pieces := strings.Split("SELECT * FROM t|SELECT|FROM|WITH|SHOW|CREATE TABLE|TABLES FROM|CALL|repair|`repair`|AS|OF|AS OF|as of 'x'|"+
		"FOR SYSTEM_TIME|_diff.|_shim.|_snapshot|t|.|,|(|)|;|?|'x'|'|\"|\\|\x95|`|/*+ AS_OF(|*/|/*!|/*!50000|/**/|-- c\n|BETWEEN|AND|"+
		"INTERVAL|CASE|TIMESTAMP|USE INDEX|PARTITION|JOIN|LIKE|-|USE|SET|as_of|=|@@as_of|`a@b`|DATABASES|INSERT INTO|EXPLAIN|ALL|FOR UPDATE|DATABASE()|ON DUPLICATE KEY", "|")
	rapid.Check(t, func(t *rapid.T) {
		var sql string
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces") {
			sql += piece + rapid.SampledFrom([]string{" ", " ", "", "\n"}).Draw(t, "space")
		}
		mode := sqltext.Mode{
			ANSIQuotes:         rapid.Bool().Draw(t, "ansi"),
			NoBackslashEscapes: rapid.Bool().Draw(t, "nobackslash"),
			Charset:            rapid.SampledFrom([]string{"utf8mb4", "sjis"}).Draw(t, "charset"),
		}
		if (Scope{Pinned: true}).Parse(sql, mode) == nil {
			t.Fatalf("a pinned session passed %q unjudged", sql)
		}
		if (Scope{Dated: []string{"a@b"}}).Parse(sql, mode) != nil && (!Mentions([]byte(sql)) || !MayClaim(sql, sqltext.Mode{})) {
			t.Fatalf("missed %q", sql)
		}
	})
}

func TestOrdinaryStatementsAreNotMentions(t *testing.T) {
	for _, sql := range []string{
		"SELECT c, created_at, date_diff FROM sbtest1 WHERE id = 5 LIMIT 1 OFFSET 2",
		"INSERT INTO notes VALUES ('a list of parts to repair')",
	} {
		text := []byte(sql)
		if Mentions(text) || testing.AllocsPerRun(5, func() { Mentions(text) }) > 0 {
			t.Errorf("%s costs more than one pass", sql)
		}
	}
}

func TestLimitsBindOnlyOurStatements(t *testing.T) {
	deep := strings.Repeat("(", MaxDepth+1) + "1" + strings.Repeat(")", MaxDepth+1)
	for name, filler := range map[string]string{
		"bytes":  "'" + strings.Repeat("x", MaxBytes) + "'",
		"tokens": strings.Repeat("1,", MaxTokens) + "1",
		"depth":  deep,
	} {
		if s := Parse("SELECT "+filler+" FROM t AS OF 'now'", sqltext.Mode{}); s == nil || s.Refusal == nil {
			t.Errorf("%s: not refused", name)
		}
		if Parse("SELECT _diff.a, 'AS OF ''x''', "+filler+" FROM t _diff", sqltext.Mode{}) != nil {
			t.Errorf("%s: a live statement was claimed", name)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, want := range [][]string{
		{"SELECT ';' /* ; */", " SELECT `;`"},
		{"BEGIN", " CREATE TABLE event (a INT)", "SELECT 1"},
		{"DO 1", " CREATE DEFINER=a@b PROCEDURE p() BEGIN DO 1; DO 2; END; DO 3; -- end\n"},
		{"BEGIN NOT ATOMIC DO 1; END; -- end\n"},
	} {
		rest := strings.Join(want, ";")
		if !strings.HasSuffix(rest, "\n") {
			rest += "; -- end\n"
		}
		var got []string
		for rest != "" {
			var first string
			first, rest = Split(rest, sqltext.Mode{})
			got = append(got, first)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// In these sets the backslash is the second byte of a character, so the string ends at the quote after it.
func TestABackslashWithinACharacterHidesNothing(t *testing.T) {
	const sql = "SELECT '\\'', '\xa5\\' FROM t AS OF NOW()"
	for _, charset := range []string{"gbk", "big5"} {
		if Parse(sql, sqltext.Mode{Charset: charset}) == nil || !MayClaim(sql, sqltext.Mode{}) {
			t.Errorf("%s: the statement would be relayed", charset)
		}
	}
}
