package sql_test

import (
	"strings"
	"testing"

	"shim/integration/harness"
)

// shim keeps the plans of queries, for all sessions, and the columns that the source has described.

func TestARepeatedQueryFollowsItsSessionAndItsTable(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db, other := server.NewDatabase(t), server.NewDatabase(t)
		p := connect(t, server, db)
		p.live.Exec("CREATE TABLE again (id INT PRIMARY KEY, n DECIMAL(6,2), s VARCHAR(5), at TIMESTAMP NULL)",
			"INSERT INTO again VALUES (1, 1, 'a', '2024-03-31 00:30:00')", "CREATE TABLE "+other+".again SELECT 2 AS id, 'x' AS s, 5e0 AS n, at FROM again")
		p.set("SET timestamp = 1e9, @factor = 1")
		for _, change := range []struct{ session, table string }{
			{},
			{session: "SET div_precision_increment = 2"},
			{session: "SET NAMES latin1"},
			{session: "SET NAMES utf8mb4 COLLATE utf8mb4_bin"},
			{session: "SET time_zone = '-08:00'"},
			{session: "SET time_zone = 'Europe/Berlin'"},
			{session: "SET sql_mode = 'PIPES_AS_CONCAT'"},
			{session: "SET default_week_format = 3"},
			{session: "SET timestamp = 2e9"},
			{session: "SET @factor = 7"},
			{table: "UPDATE again SET n = 2"},
			{table: "ALTER TABLE again MODIFY n DECIMAL(12,4), MODIFY s VARCHAR(50) AFTER id"},
			{session: "USE " + other},
			{session: "USE " + db},
			{table: "RENAME TABLE again TO earlier"},
			{table: "ALTER VIEW again AS SELECT id, s, -n AS n, at FROM earlier"},
		} {
			if change.session != "" {
				p.set(change.session)
			} else if change.table != "" {
				p.live.Exec(change.table)
			}
			if strings.HasPrefix(change.table, "RENAME") {
				p.live.Exec("CREATE VIEW again AS SELECT id, s, n + 1 AS n, at FROM earlier")
			}
			p.past.Sync()
			at := " AS OF " + harness.Quote(server.Instant(t))
			for _, items := range []string{
				"n / 3, CONCAT(s, 'x'), 'a' = 'A', id || 0, HOUR(at), WEEK(at)", "id, n", "id, DATABASE()", "id, NOW()", "id, `unix_timestamp`()", "id * @factor",
			} {
				for _, sql := range []string{"SELECT " + items + " FROM again", "SELECT SQL_BIG_RESULT " + items + " FROM again"} {
					want := p.live.Query(sql)
					for range 3 {
						if difference := harness.DiffRows(want, p.past.Query(sql+at)); difference != "" {
							t.Errorf("after %v, %s: %s", change, sql, difference)
						}
					}
				}
			}
			const described = "SELECT n / 3, CONCAT(s, 'x') FROM again"
			if difference := harness.Diff(p.live.Query(described), p.past.Query(described+at)); difference != "" {
				t.Errorf("after %v: %s", change, difference)
			}
		}
	})
}

func TestAPreparedStatementsModeReachesNoOtherQuery(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		p := connect(t, server, load(t, server))
		p.past.Exec("SET as_of = " + p.instant)
		const sql = "SELECT k || id FROM v ORDER BY id"
		p.set("SET sql_mode = 'PIPES_AS_CONCAT'")
		statement, err := p.past.Prepare(sql)
		harness.Check(t, err)
		p.set("SET sql_mode = ''")
		_, _ = statement.Execute() // the source would describe it under today's mode, so it may be refused
		if difference := harness.DiffRows(p.live.Query(sql), p.past.Query(sql)); difference != "" {
			t.Error(difference)
		}
	})
}

func TestASortForgetsTheLongStringsOfAnEarlierInstant(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		p := connect(t, server, server.NewDatabase(t))
		p.live.Exec("CREATE TABLE long_ones (id INT PRIMARY KEY, s TEXT)", "INSERT INTO long_ones VALUES (1, ''), (2, 'b')")
		for _, end := range []string{"a", "b"} {
			p.live.Exec("UPDATE long_ones SET s = CONCAT(REPEAT('x', 2000), '" + end + "') WHERE id = 1")
			p.past.Exec("SET as_of = 'now'")
			const sql = "SELECT id FROM long_ones ORDER BY s"
			if difference := harness.DiffRows(p.live.Query(sql), p.past.Query(sql)); difference != "" {
				t.Error(difference)
			}
		}
	})
}
