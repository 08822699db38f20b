package sql_test

import (
	"testing"

	"shim/integration/harness"
)

// A scan computes some functions in another way than a few rows do: once for a day, or on bare numbers.
func TestScansOfAwkwardDaysAndNumbers(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db := load(t, server)
		server.Connect(t, db).Exec("SET sql_mode = '', time_zone = '+00:00'",
			"CREATE TABLE days (id INT PRIMARY KEY, at DATETIME(6), stamp TIMESTAMP NULL, day DATE, small DECIMAL(4,1), price DECIMAL(8,2), n INT)",
			// Each row is 2 minutes from the one before it in its stretch, and the stretches cross changes of clocks, months and years.
			`INSERT INTO days SELECT id, at, at, at, (CAST(id AS SIGNED) - 1500) / 10, total - 500, CAST(id AS SIGNED) * 7 - 9000 FROM (SELECT id, total,
				CAST(ELT(1 + id % 5, '2024-03-30 14:00:00', '2024-10-26 14:00:00', '2024-03-09 20:00:00', '2023-12-31 12:00:00', '1970-01-01 00:00:01') AS DATETIME(6))
				+ INTERVAL id DIV 5 * 121000001 MICROSECOND AS at FROM orders) t`,
			"UPDATE days SET at = NULL, stamp = NULL, day = NULL, price = NULL WHERE id % 13 = 0",
			"UPDATE days SET at = '0000-00-00', stamp = '0000-00-00', day = '2024-00-00' WHERE id % 101 = 0")
		p := connect(t, server, db)
		for _, zone := range []string{"+00:00", "Europe/Berlin", "-03:30"} {
			p.set("SET time_zone = '" + zone + "'")
			for _, items := range []string{
				"CONVERT_TZ(at, '+00:00', 'Europe/Berlin'), CONVERT_TZ(at, 'Europe/Berlin', '-08:00')",
				"CONVERT_TZ(at, 'Europe/Berlin', 'Europe/Berlin'), CONVERT_TZ(stamp, 'America/New_York', 'America/Los_Angeles')",
				"UNIX_TIMESTAMP(at), HOUR(stamp), DATE(stamp), CAST(stamp AS DATETIME)",
				"TIMESTAMPDIFF(MINUTE, at, stamp), TIMESTAMPDIFF(HOUR, day, at), TO_SECONDS(day)",
				"FLOOR(price / 50), CEIL(price / 0.07), FLOOR(small / 2.5), CEIL(small / 3), FLOOR(n / 7), CEIL(n / 1.5)",
			} {
				if err := p.compare("SELECT id, "+items+" FROM days ORDER BY id", nil); err != nil {
					t.Errorf("%s in %s: %v", items, zone, err)
				}
			}
			if err := p.compare("SELECT id % 7 AS k, MIN(at), MAX(at), SUM(n * 0.1e0), AVG(n * 0.1e0), STDDEV(price), VAR_SAMP(price) FROM days GROUP BY k ORDER BY k", nil); err != nil {
				t.Error(err)
			}
		}
	})
}
