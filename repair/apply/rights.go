package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/grant"
	"shim/repair/rows"
	"shim/repair/server"
)

// checkRights has the server refuse now what it would refuse later. EXPLAIN needs a statement's own privileges.
func (j *Job) checkRights(ctx context.Context, t *Table) error {
	if t.Absent {
		return j.checkRightToCreate(ctx, t)
	}
	var assignments []string
	for _, c := range rows.Writable(t.Def) {
		if column := &t.Def.Columns[c]; t.changed[c] || column.OnUpdate {
			assignments = append(assignments, schema.Quote(column.Name)+"="+schema.Quote(column.Name))
		}
	}
	table, columns := t.Def.Name.Quoted(), columnList(t.Def, t.known)
	probes := [kinds]string{
		deletes: "DELETE FROM " + table,
		updates: "UPDATE " + table + " SET " + strings.Join(assignments, ","),
		inserts: "INSERT INTO " + table + " (" + columns + ") SELECT " + columns + " FROM " + table,
	}
	for k, probe := range probes {
		if t.decided.count(kind(k)) == 0 {
			continue
		}
		if err := j.Server.Exec(ctx, "EXPLAIN "+probe+" WHERE FALSE"); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) checkRightToCreate(ctx context.Context, t *Table) error {
	granted, err := readGrants(ctx, j.Server)
	for _, privilege := range []string{"CREATE", "INSERT"} {
		if err == nil && !granted.OnTable(privilege, t.Def.Name) {
			return mysql.NewError(mysql.ER_TABLEACCESS_DENIED_ERROR,
				fmt.Sprintf("%s command denied on %s for table '%s', which the repair must create and fill", privilege, j.Server.Name, t.Def.Name))
		}
	}
	return err
}

func readGrants(ctx context.Context, conn *server.Server) (*grant.List, error) {
	var lines []string
	_, err := conn.Query(ctx, "SHOW GRANTS", func(cells [][]byte) error {
		lines = append(lines, string(cells[0]))
		return nil
	})
	if err != nil {
		return &grant.List{}, err
	}
	return grant.Read(lines, func(sql string) (holds bool, err error) {
		_, err = conn.Query(ctx, "SELECT 1 FROM DUAL WHERE "+sql+" LIMIT 1", func([][]byte) error {
			holds = true
			return nil
		})
		return holds, err
	})
}
