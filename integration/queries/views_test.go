package queries_test

import (
	"strings"
	"testing"

	"shim/integration/harness"
)

func TestViewsHaveTheDefinitionOfTheirTime(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.live.Exec(
			"CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid' ORDER BY id DESC",
			"CREATE VIEW spent (who, sum, orders) AS SELECT c.name, SUM(total), COUNT(*) FROM paid p JOIN customers c ON c.id = p.customer_id GROUP BY c.name",
			"CREATE VIEW thirds AS SELECT id, total / 3 AS third, note IS NULL OR note LIKE '%\\\\%' AS bare FROM orders",
			"CREATE ALGORITHM = TEMPTABLE VIEW held AS SELECT id, total / 3 AS third FROM orders",
			"CREATE VIEW names AS SELECT name FROM customers UNION SELECT note FROM orders WHERE id IN (SELECT id FROM paid)",
			"SET NAMES utf8mb4 COLLATE utf8mb4_bin", "CREATE VIEW exact AS SELECT 'a' = 'A' AS same, 'é' AS letter", "SET NAMES utf8mb4")
		s.past.Exec("SET NAMES utf8mb4")
		s.past.Sync()
		queries := []string{
			"SELECT * FROM paid", "SELECT note FROM paid WHERE id = 3", "SELECT " + s.db + ".paid.id FROM " + s.db + ".paid ORDER BY 1", "SELECT COUNT(*) FROM paid",
			"SELECT * FROM spent ORDER BY sum", "SELECT third * 3, bare FROM thirds ORDER BY id", "SELECT third * 3 FROM held ORDER BY id",
			"SELECT * FROM names ORDER BY 1", "SELECT same, letter = 'E' FROM exact",
			"SELECT a.id, b.id FROM paid a LEFT JOIN paid b ON b.id > a.id ORDER BY 1",
		}
		var want []*harness.Result
		for _, sql := range queries {
			want = append(want, s.live.Query(sql))
		}
		at, tagged := s.mark(), s.tag()
		pinned := s.shim.Connect(s, tagged)
		pinned.Exec("SET NAMES utf8mb4")
		harness.Same(s, queries[0], want[0], pinned.Query(queries[0]))
		for _, change := range []string{
			"DELETE FROM orders WHERE id = 2", "CREATE OR REPLACE VIEW paid AS SELECT 1 AS id", "DROP VIEW spent, thirds, held, names, exact", "DROP TABLE orders",
		} {
			s.live.Exec(change)
			s.past.Sync()
			for i, sql := range queries {
				if difference := harness.DiffRows(want[i], pinned.Query(sql)); difference != "" {
					s.Errorf("after %s, %s: %s", change, sql, difference)
				}
			}
		}
		for i, got := range s.past.Query("SELECT * FROM paid AS OF " + at).Columns {
			if want := want[0].Columns[i]; got.Name != want.Name || got.Table != want.Table || got.Type != want.Type {
				s.Errorf("a column of a dropped view is %+v, want %+v", got, want)
			}
		}
		s.expect(s.past, "SELECT id FROM paid AS OF "+at+" UNION ALL SELECT id FROM paid ORDER BY 1", "1\n2\n3")
		if got := s.past.Prepared("SELECT who FROM spent AS OF ? WHERE sum > ?", strings.Trim(at, "'"), 1).String(); got != "表" {
			s.Errorf("prepared: %s", got)
		}
		pinned.Refused(1054, "SELECT secret FROM spent")
		s.past.Refused(1146, "SELECT * FROM spent AS OF 'now'")
	})
}

func TestViewsHaveTheSecurityOfTheirTime(t *testing.T) {
	eachShop(t, func(s *shop) {
		_, _, owner := s.user("owner", "SELECT ON $db.customers")
		s.live.Exec(
			"CREATE DEFINER = "+owner+" VIEW public AS SELECT id, name, LENGTH(secret) AS size FROM customers WHERE id < 3",
			"CREATE SQL SECURITY INVOKER VIEW mine AS SELECT secret FROM customers",
			"CREATE VIEW through AS SELECT COUNT(*) AS n FROM mine")
		s.past.Sync()
		tagged := s.tag()
		reader, _, account := s.user("viewer", "SELECT (id, name) ON $db.public", "SELECT ON $db.mine", "SELECT ON $db.through")
		reader.Exec("USE `" + tagged + "`")
		refused := func(sql string, codes ...uint16) {
			s.Helper()
			_, text := reader.TryQuery(sql)
			_, prepared := reader.TryPrepared(sql)
			for _, err := range []error{text, prepared} {
				if code := harness.Code(err); code != codes[0] && code != codes[len(codes)-1] || !strings.Contains(sql, "customers") && strings.Contains(err.Error(), "customers") {
					s.Errorf("%s: got %v, want %v", sql, err, codes)
				}
			}
		}
		const names = "SELECT name FROM public ORDER BY id"
		for _, change := range []string{
			"DO 0", "CREATE OR REPLACE SQL SECURITY DEFINER VIEW mine AS SELECT 'none' AS secret",
			"CREATE OR REPLACE VIEW public AS SELECT 1 AS id, 'x' AS name, 0 AS size", "DROP VIEW public, through",
		} {
			// No wait for capture: what it has yet to see must open nothing.
			s.live.Exec(change)
			refused("SELECT * FROM mine", 1356)
			s.expect(reader, names, "Zoë\n表")
			s.expect(reader, "SELECT n FROM through", "3")
			refused("SELECT id FROM public WHERE size = 5", 1142, 1143)
			refused("SELECT id FROM customers", 1142)
			refused("EXPLAIN "+names, 1345)

			s.live.Exec("REVOKE SELECT ON customers FROM " + owner)
			refused(names, 1356, 1143)
			s.live.Exec("GRANT SELECT ON customers TO " + owner)
		}
		s.live.Exec("GRANT SELECT ON customers TO " + account)
		s.expect(reader, "SELECT MAX(secret) FROM mine", "beta")
		s.live.Exec("REVOKE SELECT ON mine FROM "+account, "CREATE TABLE through (n INT)")
		s.past.Sync()
		refused("SELECT * FROM mine", 1142)
		refused("SELECT n FROM through", 1142)
	})
}

func TestADefinersGrantIsNoPatternUnderPartialRevokes(t *testing.T) {
	server := harness.StartServer(t, harness.Find(t, harness.MySQL))
	live := server.Connect(t, "")
	live.Exec("CREATE DATABASE shop", "CREATE TABLE shop.secrets (id INT PRIMARY KEY)", "CREATE USER owner, reader", "GRANT SELECT ON `sh_p`.* TO owner",
		"CREATE DEFINER = owner VIEW shop.seen AS SELECT id FROM shop.secrets", "GRANT SELECT ON shop.seen TO reader")
	shim := harness.StartShim(t, server)
	shim.Sync(t)
	sql := "SELECT * FROM seen AS OF " + harness.Quote(server.Instant(t))
	// The source can no longer judge the view.
	live.Exec("CREATE OR REPLACE VIEW shop.seen AS SELECT 1 AS id")
	reader := shim.ConnectAs(t, "reader", "", "shop")
	reader.Query(sql)
	live.Exec("SET GLOBAL partial_revokes = ON")
	reader.Refused(1356, sql)
}
