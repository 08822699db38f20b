package source

import (
	"testing"

	"shim/reconstruct/schema/grant"
)

func TestAPartialRevokeHidesTables(t *testing.T) {
	for line, want := range map[string]bool{
		"REVOKE SELECT ON `hr`.* FROM `shim`@`%`":    false,
		"REVOKE INSERT ON `hr`.* FROM `shim`@`%`":    true,
		"REVOKE SELECT ON `mysql`.* FROM `shim`@`%`": true,
	} {
		list, _ := grant.Read([]string{"GRANT SELECT, REPLICATION SLAVE ON *.* TO `shim`@`%`", line}, nil)
		all := grants{list}
		if all.hasGlobal("SELECT") != want || !all.hasGlobal("REPLICATION SLAVE") {
			t.Errorf("%s: want SELECT on all to be %v", line, want)
		}
	}
}
