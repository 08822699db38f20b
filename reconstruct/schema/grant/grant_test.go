package grant

import (
	"slices"
	"strings"
	"testing"

	"shim/reconstruct/schema"
)

func read(shown string) *List {
	list, _ := Read(strings.Split(shown, ";"), func(string) (bool, error) { return false, nil })
	return list
}

func TestOnlyACertainPrivilegeCounts(t *testing.T) {
	for shown, want := range map[string]bool{
		"GRANT SELECT, SHOW VIEW ON *.* TO `u`@`%` IDENTIFIED BY PASSWORD '*A'":   true,
		"GRANT ALL PRIVILEGES ON *.* TO u":                                        true,
		"GRANT SELECT, CREATE VIEW, SHOW DATABASES ON *.* TO u":                   false,
		"GRANT SHOW VIEW ON *.* TO u; REVOKE SHOW VIEW ON `other`.* FROM u":       true,
		"GRANT SHOW VIEW ON *.* TO u; REVOKE SHOW VIEW ON `my_shop`.* FROM u":     false,
		`GRANT ALL PRIVILEGES ON "my_shop"."v" TO "u"@"%"`:                        true,
		"GRANT SELECT (a, b), SHOW VIEW ON `my_shop`.`v` TO u":                    true,
		"GRANT SELECT (`a, SHOW VIEW, b`), INSERT ON `my_shop`.`v` TO u":          false,
		"GRANT SHOW VIEW ON `my_shop`.`V` TO u":                                   false,
		"GRANT SHOW VIEW ON `my_shop`.`*` TO u":                                   false,
		"GRANT SHOW VIEW ON `*`.* TO u":                                           false,
		"GRANT SHOW VIEW ON `my\\_%`.* TO u":                                      true,
		"GRANT SHOW VIEW ON `my_shop`.* TO u; GRANT SELECT ON `my_shop`.* TO r":   true,
		"GRANT SHOW VIEW ON `my\\_shop`.* TO u; GRANT SELECT ON `my_s%`.* TO u":   true,
		"GRANT SHOW VIEW ON `my_shop`.* TO u; GRANT SELECT ON `%`.* TO u":         true,
		"GRANT SHOW VIEW ON `my_shop`.* TO u; GRANT SELECT ON `my\\_s%`.* TO u":   false,
		"GRANT SHOW VIEW ON `my%`.* TO u; GRANT SELECT ON `my_shop`.* TO u":       false,
		"GRANT SHOW VIEW ON `my%`.* TO u; GRANT SELECT ON `my_s%`.* TO u":         false,
		"GRANT ALL PRIVILEGES ON PROCEDURE `my_shop`.`v` TO u":                    false,
		"GRANT `SHOW VIEW`@`%` TO u; GRANT PROXY ON ``@`` TO u WITH GRANT OPTION": false,
	} {
		if got := read(shown).OnTable("SHOW VIEW", schema.Name{DB: "my_shop", Table: "v"}); got != want {
			t.Errorf("%s: got %v", shown, got)
		}
	}
}

func TestColumnsAddUpOverRoles(t *testing.T) {
	list := read("GRANT INSERT (`SELECT`, `s`), SELECT (`a`, `b) ON x.y`), UPDATE ON `shop`.`t` TO u; GRANT SELECT (c) ON shop.t TO r")
	table := schema.Name{DB: "shop", Table: "t"}
	if whole, columns := list.ByName("SELECT", table); whole || !slices.Equal(columns, []string{"a", "b) ON x.y", "c"}) {
		t.Errorf("got %v, %q", whole, columns)
	}
	if !list.OnColumn("INSERT", table, "S") || list.OnColumn("INSERT", table, "a") || !list.OnColumn("UPDATE", table, "a") {
		t.Error("a column has the privileges of another")
	}
	if !list.Within("UPDATE", "shop") || list.Within("UPDATE", "hr") || list.Within("DELETE", "shop") {
		t.Error("a table's privilege counts for the wrong database")
	}
}
