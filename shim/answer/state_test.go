package answer

import (
	"bytes"
	"strings"
	"testing"

	"shim/reconstruct/schema/grant"
	"shim/shim/wire"
)

func TestOnlyWhoMayReadAllSeesTheLastError(t *testing.T) {
	for lines, sees := range map[string]bool{
		"GRANT SELECT ON *.* TO u":                                 true,
		"GRANT SELECT ON shop.* TO u":                              false,
		"GRANT SELECT ON *.* TO u; REVOKE SELECT ON `hr`.* FROM u": false,
	} {
		shown, _ := grant.Read(strings.Split(lines, ";"), nil)
		r := &request{statement: &statement{handler: &handler{session: &wire.Session{}}}, grants: grantCache{shown: shown}}
		if got, err := r.forOperators(t.Context(), "hr.salaries is damaged"); err != nil || bytes.Contains(got.Bytes, []byte("salaries")) != sees {
			t.Errorf("%s: got %q, %v", lines, got.Bytes, err)
		}
	}
}
