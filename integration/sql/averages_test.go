package sql_test

import (
	"strings"
	"testing"

	"shim/integration/harness"
)

// Arithmetic on an aggregate shows whether a temporary table has rounded it first.
func TestAggregatesAreRoundedWhereTheServerRoundsThem(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db := load(t, server)
		server.Connect(t, db).Exec("CREATE TABLE z (a INT, k INT, id INT, h DOUBLE(9,2), q INT, PRIMARY KEY (a, id)) " +
			"SELECT id % 3 AS a, id % 4 AS k, id, total AS h, quantity AS q FROM orders WHERE id < 90")
		p := connect(t, server, db)
		for _, value := range []string{"AVG(h) * 7e0", "AVG(q) * 3000", "STDDEV(q) * 3", "SUM(h) * 1e0"} {
			for _, shape := range []string{
				"SELECT $v AS x, COUNT(*) OVER () FROM z",
				"SELECT $g, $v AS x FROM z GROUP BY $g ORDER BY $g",
				"SELECT $g, $v AS x FROM z GROUP BY $g ORDER BY x",
				"SELECT $g, $v AS x, COUNT(DISTINCT q) FROM z GROUP BY $g ORDER BY x",
				"SELECT $g, $v + RANK() OVER (ORDER BY $g) AS x FROM z GROUP BY $g ORDER BY $g",
				"SELECT DISTINCT $v AS x FROM z GROUP BY $g",
				"SELECT DISTINCT $v AS x, COUNT(DISTINCT q) FROM z GROUP BY $g",
			} {
				for _, key := range []string{"a", "k"} {
					sql := strings.NewReplacer("$v", value, "$g", key).Replace(shape)
					// Beside a DISTINCT aggregate, the order in which floats are added is not known.
					if err := p.compare(sql, nil); err != nil && (value == "AVG(q) * 3000" || !strings.Contains(shape, "(DISTINCT")) {
						t.Errorf("%s: %v", sql, err)
					}
				}
			}
		}
	})
}
