package sql_test

import (
	"testing"

	"shim/integration/harness"
)

func TestFoundRows(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db := load(t, server)
		for _, pinned := range []bool{false, true} {
			p := connect(t, server, db)
			if pinned {
				p.past.Exec("SET as_of = " + p.instant)
			}
			for _, c := range []struct {
				sql  string
				args []any
			}{
				{"* FROM orders LIMIT 5", nil},
				{"id FROM orders WHERE status = 'paid' ORDER BY total DESC, id LIMIT 20, 10", nil},
				{"id FROM orders WHERE id > ? ORDER BY id LIMIT ?, ?", []any{2990, 8, 5}},
				{"s FROM v WHERE id = 4 LIMIT 0", nil},
				{"DISTINCT region FROM orders ORDER BY 1 LIMIT 2", nil},
				{"code, COUNT(*) FROM v JOIN w USING (id) GROUP BY code, w.n ORDER BY w.n, code LIMIT 100, 1", nil},
				{"id FROM v WHERE k > 9", []any{}},
				{"id FROM v WHERE k > 1", nil},
			} {
				harness.Check(t, p.compare("SELECT SQL_CALC_FOUND_ROWS "+c.sql, c.args))
				const sql = "SELECT found_rows(), 1 + FOUND_ROWS() AS more"
				args := c.args[:0]
				want, err := try(p.live, sql, args)
				harness.Check(t, err)
				got, err := try(p.past, sql, args)
				harness.Check(t, err)
				if difference := differ(want, got, true); difference != "" {
					t.Errorf("after %s: %s", c.sql, difference)
				}
			}
			harness.Check(t, p.compare("SELECT id FROM v", nil))
			p.past.Refused(notSupported, "SELECT FOUND_ROWS()")
			for _, between := range []string{"SET @a = 1", "SHOW WARNINGS", "COMMIT;"} {
				harness.Check(t, p.compare("SELECT SQL_CALC_FOUND_ROWS id FROM v LIMIT 1", nil))
				p.past.Exec(between, between)
				p.past.Refused(notSupported, "SELECT FOUND_ROWS()")
			}
			if !pinned {
				p.past.Refused(notSupported, "SELECT FOUND_ROWS(), id FROM v")
				p.past.Refused(notSupported, "INSERT INTO counted VALUES (FOUND_ROWS())")
				p.past.Exec("SELECT 'FOUND_ROWS()' FROM v")
				p.past.Exec("SELECT SQL_CALC_FOUND_ROWS id FROM v LIMIT 1")
				if got := p.past.Value("SELECT FOUND_ROWS()"); got != "10" {
					t.Errorf("after a live query: got %s, want 10", got)
				}
			}
		}
	})
}

func TestAQueryOfHistoryClearsEarlierWarnings(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		p := connect(t, server, load(t, server))
		for _, pin := range []string{"NULL", p.instant} {
			p.past.Exec("SET as_of = " + pin)
			for _, sql := range []string{
				"SELECT s FROM v AS OF " + p.instant + " WHERE id = 1", "SELECT COUNT(*) FROM v AS OF " + p.instant,
				"SELECT SOUNDEX(s) FROM v AS OF " + p.instant, "SELECT * FROM _shim.status", "SHOW TABLES FROM _snapshot",
			} {
				p.past.Exec("SELECT CAST('x' AS SIGNED)")
				if len(p.past.Query("SHOW WARNINGS").Strings()) != 1 {
					t.Fatal("the source's warning was lost")
				}
				_, _ = p.past.TryQuery(sql) // a refusal must clear them too
				if left := p.past.Query("SHOW WARNINGS").Strings(); len(left) > 0 {
					t.Errorf("%s\nleft %v", sql, left)
				}
			}
		}
	})
}
