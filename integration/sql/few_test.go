package sql_test

import (
	"strings"
	"testing"

	"shim/integration/harness"
)

// One table has several blocks, and more rows than the interpreter takes; EXPLAIN says how a query starts.
// The key of the other passes the hour that the clocks of Berlin repeat.
func TestFewRowsOfManyAndTooMany(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db := server.NewDatabase(t)
		server.Connect(t, db).Exec(
			"SET time_zone = '+00:00'",
			"CREATE TABLE digits (d INT PRIMARY KEY)", "INSERT INTO digits VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9)",
			"CREATE TABLE t (id INT PRIMARY KEY, parent INT, v VARCHAR(32))",
			"INSERT INTO t SELECT n, n DIV 3, MD5(n) FROM (SELECT a.d + 10*b.d + 100*c.d + 1000*e.d + 10000*f.d AS n "+
				"FROM digits a, digits b, digits c, digits e, digits f WHERE f.d < 2) numbers",
			"CREATE TABLE ticks (at TIMESTAMP NOT NULL DEFAULT '2000-01-01' PRIMARY KEY, id INT)",
			"INSERT INTO ticks SELECT '2025-10-20' + INTERVAL id * 20 MINUTE, id FROM t WHERE id < 1000",
		)
		loaded := connect(t, server, db)
		loaded.past.Exec("CALL _shim.compact()") // paths go by the size of the baseline, which may have been read before the INSERT
		loaded.live.Exec("DELETE FROM t WHERE id % 7 = 0 OR id > 19990", "UPDATE t SET v = NULL WHERE id % 11 = 0")
		p := connect(t, server, db)
		p.set("SET time_zone = 'Europe/Berlin'")
		for sql, want := range map[string]string{
			"SELECT * FROM t WHERE id > 100 ORDER BY id":                                                  "range shim",
			"SELECT * FROM t ORDER BY id DESC":                                                            "range shim",
			"SELECT * FROM t WHERE id < 15000 ORDER BY id DESC LIMIT 4100, 3":                             "range shim",
			"SELECT * FROM t ORDER BY id LIMIT 15000, 3":                                                  "scan shim",
			"SELECT MIN(id), MAX(id) FROM t":                                                              "range interpreter",
			"SELECT id FROM t WHERE v LIKE 'a0%' ORDER BY id DESC LIMIT 3":                                "range interpreter",
			"SELECT id FROM t WHERE v LIKE 'a00%' ORDER BY id LIMIT 3":                                    "range interpreter",
			"SELECT id FROM t WHERE v = 'none' ORDER BY id LIMIT 3":                                       "range interpreter",
			"SELECT DISTINCT v FROM t WHERE id BETWEEN 2000 AND 2100 ORDER BY v":                          "range interpreter",
			"SELECT COUNT(v), SUM(parent) FROM t WHERE id < 3000 OR id > 16000":                           "range interpreter",
			"SELECT COUNT(v), SUM(parent) FROM t WHERE id > 1000":                                         "scan duckdb",
			"SELECT id, LAG(v) OVER (ORDER BY parent, id) FROM t WHERE id IN (1, 9000, 9001) ORDER BY id": "key duckdb",
			"SELECT a.id, b.v FROM t a LEFT JOIN t b ON b.id = a.parent WHERE a.id < 99 ORDER BY 1":       "join join interpreter",
			"SELECT COUNT(b.v) FROM t a LEFT JOIN t b ON b.id = a.parent WHERE a.id < 999":                "join join interpreter",
			"SELECT id FROM ticks WHERE at >= '2025-10-30 02:30:00' ORDER BY id LIMIT 3":                  "range interpreter",
			"SELECT id FROM ticks WHERE at < '2025-10-21 02:30:00'":                                       "range shim",
			"SELECT COUNT(*) FROM ticks IGNORE INDEX (PRIMARY) WHERE at < '2025-10-26 02:30:00'":          "scan interpreter",
		} {
			if err := p.compare(sql, nil); err != nil {
				t.Errorf("%s: %v", sql, err)
			}
			plan, err := p.ask("EXPLAIN "+sql, nil)
			harness.Check(t, err)
			if got := strings.Join(append(plan.Values("path"), plan.Values("engine")[0]), " "); got != want {
				t.Errorf("%s: takes the path %s, want %s", sql, got, want)
			}
		}
	})
}
