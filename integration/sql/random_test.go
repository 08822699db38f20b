package sql_test

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/integration/harness"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the random queries")
	queries = flag.Int("queries", 400, "how many random queries each server gets from each grammar")
	first   = flag.Int("first", 0, "how many of them to pass over, to take up a long run again")
	form    = flag.String("form", "$QUERY", "the form of all random queries, to look closely at one family")
)

// grammar gives, for each symbol, the texts that it can become. testdata/reports.grammar explains it.
type grammar map[string][]string

func readGrammar(t *testing.T, name string, server *harness.Server) grammar {
	text, err := os.ReadFile("testdata/" + name + ".grammar")
	harness.Check(t, err)
	rules, symbol := grammar{}, ""
	for line := range strings.Lines(string(text)) {
		if line[0] != '\t' {
			symbol = strings.TrimSpace(line)
			continue
		}
		for choice := range strings.SplitSeq(strings.TrimSpace(line), " ; ") {
			choice = strings.TrimPrefix(choice, string(server.Flavor)+":")
			if !strings.HasPrefix(choice, "mysql:") && !strings.HasPrefix(choice, "mariadb:") {
				rules[symbol] = append(rules[symbol], choice)
			}
		}
	}
	return rules
}

var symbols = regexp.MustCompile(`\$[A-Za-z]+`)

func (g grammar) generate(r *rand.Rand, symbol string, depth int) string {
	choices := g[symbol]
	if leaves, ok := g[strings.ToLower(symbol)]; ok && depth <= 0 {
		choices = leaves
	}
	choice := choices[r.IntN(len(choices))]
	if symbols.FindString(choice) != choice {
		depth--
	}
	return symbols.ReplaceAllStringFunc(choice, func(inner string) string { return g.generate(r, inner[1:], depth) })
}

// withParams turns some literals into placeholders.
func withParams(sql string) (string, []any) {
	args := []any{}
	values := map[string]any{
		"3": 3, "100": 100, "-2": -2, "0.1e0": 0.1, "'abc'": "abc", "'1'": "1", "'2.5'": "2.5", "'2020-02-29'": "2020-02-29", "'a%'": "a%",
		"1.5": harness.Param{Type: mysql.MYSQL_TYPE_NEWDECIMAL, Bytes: []byte("\x031.5")},
	}
	sql = literal.ReplaceAllStringFunc(sql, func(text string) string {
		value, ok := values[text]
		if !ok {
			return text
		}
		args = append(args, value)
		return "?"
	})
	return sql, args
}

// literal also matches the other places where digits stand, to pass over them.
var literal = regexp.MustCompile(`DECIMAL\(10,3\)|'[^']*'|-?[\w.]+`)

// tally counts what became of the queries that the server answers.
type tally struct {
	asked, refused int
	reasons        map[string]int
	examples       map[string]string
}

func (c *tally) add(sql string, err error) {
	if c.asked++; err == nil {
		return
	}
	c.refused++
	reason := err.Error()
	if _, construct, ok := strings.Cut(reason, "would: "); ok {
		reason = construct
	}
	if c.reasons[reason]++; c.examples[reason] == "" || len(sql) < len(c.examples[reason]) {
		c.examples[reason] = sql
	}
}

func (c *tally) log(t *testing.T) {
	t.Logf("%d of %d queries were refused (%.2f%%); the server rejected %d more",
		c.refused, c.asked, 100*float64(c.refused)/float64(c.asked), *queries-*first-c.asked)
	reasons := slices.SortedFunc(maps.Keys(c.reasons), func(a, b string) int { return c.reasons[b] - c.reasons[a] })
	for _, reason := range reasons[:min(len(reasons), 20)] {
		t.Logf("%5d %s, as in %s", c.reasons[reason], reason, c.examples[reason])
	}
}

// ask puts the queries of a grammar to both, half of them under unusual settings, and a third in the binary protocol.
func ask(t *testing.T, server *harness.Server, name string, params bool) *tally {
	p := connect(t, server, load(t, server))
	r, rules := rand.New(rand.NewPCG(*seed, 0)), readGrammar(t, name, server)
	rules["FORM"] = []string{*form}
	c := &tally{reasons: map[string]int{}, examples: map[string]string{}}
	p.set("SET @number = 3, @text = 'Abc'")
	for i := range *queries {
		if i == *queries/2 {
			p.set("SET time_zone = 'Europe/Berlin', sql_mode = 'NO_UNSIGNED_SUBTRACTION', div_precision_increment = 6")
		}
		sql, args := rules.generate(r, "FORM", 2+r.IntN(3)), []any(nil)
		if r.IntN(3) == 0 {
			if args = []any{}; params {
				sql, args = withParams(sql)
			}
		}
		if i < *first {
			continue
		}
		if ours, theirs := p.compareBoth(sql, args); theirs == nil {
			c.add(sql, ours)
		}
	}
	c.log(t)
	return c
}

func TestRandomReports(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		t.Parallel()
		c := ask(t, server, "reports", false)
		limit := float64(c.asked) / 100
		if c.asked < 10_000 {
			limit += 3 * math.Sqrt(limit) // standard deviations
		}
		if float64(c.refused) > limit {
			t.Error("over 1% were refused")
		}
	})
}

func TestRandomMixesOfTypes(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		if c := ask(t, server, "mixed", true); c.refused > c.asked/2 {
			t.Error("over half were refused")
		}
	})
}
