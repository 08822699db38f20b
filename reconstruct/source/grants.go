package source

import (
	"context"
	"slices"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
)

type grants struct{ *grant.List }

// hasGlobal tells whether a privilege holds on every database that shim may capture.
func (all grants) hasGlobal(privilege string) bool {
	return all.Global(privilege) && !slices.ContainsFunc(all.Revoked(privilege), func(db string) bool { return !schema.Name{DB: db}.IsSystem() })
}

// grants returns what the account holds, through its active roles too.
func (c *Conn) grants(ctx context.Context) (all grants, err error) {
	rows, err := c.Strings(ctx, "SHOW GRANTS")
	if err != nil {
		return grants{&grant.List{}}, err
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = row[0]
	}
	all.List, err = grant.Read(lines, func(sql string) (bool, error) {
		holds, err := c.Strings(ctx, "SELECT 1 FROM DUAL WHERE "+sql+" LIMIT 1")
		return len(holds) > 0, err
	})
	return all, err
}
