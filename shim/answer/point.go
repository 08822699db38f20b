package answer

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/shim/wire"
	"shim/sqlrewrite"
	"shim/sqlrewrite/syntax"
)

// A query for one row by its integer key is the commonest of all, and parsing
// and planning it would cost more than reading the row. So the plan is kept for
// the next key, and a text that differs only in its key runs as if prepared.

// pointPlan is the plan of a statement whose only condition is key = ?.
type pointPlan struct {
	def      *schema.Table
	settings *settings
	plan     *planned
}

// pointKey returns the value of the statement's only condition, if that is a natural number.
func (r *request) pointKey() (int64, bool) {
	holes := r.syntax.Plain.Holes
	if r.syntax.Operand == nil || len(holes) != 1 || r.params == nil {
		return 0, false
	}
	p := r.params[holes[0].Param]
	if p.Kind() != wire.IntegerParam {
		return 0, false
	}
	return p.Int(), p.Int() >= 0
}

func isPointPlan(plan *sqlrewrite.Plan, inputs []input) bool {
	if plan.Path != sqlrewrite.ByKey || !plan.Part.OneKey() {
		return false
	}
	def := inputs[0].def
	return len(def.Key) == 1 && def.Columns[def.Key[0]].Kind == schema.Integer
}

// planOrReuse is plan, but takes the last execution's where only the key can differ.
func (r *request) planOrReuse(ctx context.Context, inputs []input) (*planned, error) {
	key, isPoint := r.pointKey()
	if last := r.lastPlan; isPoint && last != nil && last.def == inputs[0].def && last.settings == r.settings {
		last.plan.Part.Ranges[0] = last.def.Leading([]schema.Value{{Int: key}})
		return last.plan, nil
	}
	plan, err := r.plan(ctx, inputs)
	if err != nil || !isPointPlan(plan.Plan, inputs) {
		return plan, err
	}
	// Its text changes with its key, so it would only push other plans out.
	r.foundPoint, plan.lasting = true, false
	if isPoint && bytes.Equal(plan.Part.Ranges[0].From, inputs[0].def.Leading([]schema.Value{{Int: key}}).From) {
		r.lastPlan = &pointPlan{def: inputs[0].def, settings: r.settings, plan: plan}
	}
	return plan, nil
}

// pointText is the text of a point query around its key, and the statement with a placeholder there.
type pointText struct {
	before, after string
	statement     *statement
}

const maxPointBytes = 4096

// knownPoint finds the statement that sql is but for its key.
func (h *handler) knownPoint(sql string) (*statement, []wire.Param) {
	for i := range h.pointTexts {
		known := &h.pointTexts[i]
		rest, starts := strings.CutPrefix(sql, known.before)
		digits, ends := strings.CutSuffix(rest, known.after)
		if !starts || !ends {
			continue
		}
		key, err := strconv.ParseUint(digits, 10, 63)
		if err != nil {
			continue
		}
		// The statement is made when its text returns, so that texts that never do cost nothing.
		if known.statement == nil {
			parsed := syntax.Scope{Pinned: h.Pinned()}.Parse(known.before+"?"+known.after, h.settings.lexing)
			known.statement = &statement{handler: h, syntax: parsed, db: h.currentDB()}
		}
		return known.statement, []wire.Param{{Type: mysql.MYSQL_TYPE_LONGLONG, Data: binary.LittleEndian.AppendUint64(nil, key)}}
	}
	return nil, nil
}

// rememberPoint notes the text of a statement that has just run, if it was a point query.
func (h *handler) rememberPoint(sql string, s *statement) {
	key := s.syntax.Operand
	if !s.foundPoint || key == nil || s.syntax.Native && h.session.Flavor == schema.MariaDB ||
		len(sql) > maxPointBytes || !charset.IsASCII([]byte(sql)) ||
		s.instantOf(s.syntax.Tables[0]).Database != "" || h.settings == nil || s.syntax.TimeLimit != nil || s.syntax.RowLimit != nil {
		return
	}
	h.pointTexts = withLatest(h.pointTexts, pointText{before: sql[:key.Start], after: sql[key.End:]})
}
