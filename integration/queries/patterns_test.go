package queries_test

import (
	"fmt"
	"testing"

	"shim/integration/harness"
	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
)

// Of two grants on patterns that fit a database, a server obeys one, and MySQL and MariaDB pick differently.
func TestOverlappingPatternsGiveNoMoreThanTheServerDoes(t *testing.T) {
	shared.Each(t, func(t *testing.T, server *harness.Server) {
		db := server.NewDatabase(t)
		root := server.Connect(t, db)
		root.Exec("CREATE DATABASE "+db+"_b_c", "CREATE TABLE "+db+"_b_c.t (id INT PRIMARY KEY)")
		escaped, accounts := db+`\_b\_c`, 0
		for _, reads := range []string{db + "_b_c", escaped, db + `\_b_c`, db + "%"} {
			for _, writes := range []string{"%", "d%", db + `\_%`, "_" + escaped[1:], "%" + escaped, escaped + "%", db + `\__\_c`} {
				accounts++
				user := fmt.Sprint("pattern_", db, "_", accounts)
				root.Exec("CREATE USER "+user, "GRANT INSERT ON "+schema.Quote(writes)+".* TO "+user, "GRANT SELECT ON "+schema.Quote(reads)+".* TO "+user)
				client := server.ConnectAs(t, user, "", "")
				var lines []string
				for _, line := range client.Query("SHOW GRANTS").Strings() {
					lines = append(lines, line[0])
				}
				shown, err := grant.Read(lines, func(sql string) (bool, error) { return client.Query("SELECT " + sql).Strings()[0][0] == "1", nil })
				harness.Check(t, err)
				_, err = client.TryQuery("SELECT 1 FROM " + db + "_b_c.t")
				client.Close()
				usual := reads == escaped || reads == db+"_b_c" && (writes == "%" || writes == "d%")
				if held := shown.OnDatabase("SELECT", db+"_b_c"); held && err != nil || usual && !held {
					t.Errorf("SELECT on %s and INSERT on %s: held is %v, and the server says %v", reads, writes, held, err)
				}
			}
		}
	})
}
