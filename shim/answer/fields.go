package answer

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/sqlerr"
	"shim/sqlrewrite"
	"shim/sqlrewrite/syntax"
)

// output gives the plan's columns their definitions. A table's own columns
// have them stored. For computed ones the source is the authority, as long as
// its tables are still as they were; after that, the translator's inference is.
// meanwhile runs if the source is asked, during the round trip.
func (r *request) output(ctx context.Context, inputs []input, plan *sqlrewrite.Plan, meanwhile func()) (*output, error) {
	out := newOutput(len(plan.Columns))
	for i := range plan.Columns {
		column := &plan.Columns[i]
		out.columns[i].typ = &column.Type
		var described schema.Column
		if origin := column.Origin; origin != nil {
			described = inputs[origin.Table].def.Columns[origin.Column]
		}
		described.Name, described.Type, described.Field = column.Name, column.Type, column.Field
		out.fields[i] = r.resultField(&described)
	}
	if plan.Path != sqlrewrite.DuckDB || !r.sourceCanDescribe(ctx, inputs) {
		return out, nil
	}
	sql := r.syntax.Plain.Fill(r.paramLiteral)
	live, err := r.described.find(sql, inputs), error(nil)
	if live == nil {
		live, err = r.describeWhile(ctx, sql, meanwhile)
		if isVerdict(err) && !confirmsStored(plan, out.fields, live) {
			if unseen, err := r.hasUnseenDDL(ctx, inputs, plan); unseen || err != nil {
				return out, err
			}
		}
		if err == nil && r.expanded == nil { // a view can change while its tables do not
			r.described.add(sql, inputs, live)
		}
	}
	hasParams := len(r.syntax.Plain.Holes) > 0
	switch {
	case !isVerdict(err), err != nil && !hasParams && !isCircumstance(err):
		return nil, err
	case len(live) != len(out.fields):
		return out, nil
	}
	for i, field := range live {
		if family(field.Type) != family(out.fields[i].Type) {
			// A literal need not have a parameter's type. Otherwise we would have computed something else than the source.
			if hasParams {
				continue
			}
			return nil, unsupported("%s in a query of history, since the source gives it another type: CAST its arguments", plan.Columns[i].Name)
		}
		if hasParams {
			field.Name = out.fields[i].Name
		}
		out.fields[i] = field
	}
	return out, nil
}

func (r *request) sourceCanDescribe(ctx context.Context, inputs []input) bool {
	return !r.isLocal() && r.readsOnlyPast() && r.db == r.settings.planning.DB &&
		!slices.ContainsFunc(inputs, func(in input) bool { return !r.isAsToday(ctx, in) })
}

// isCircumstance tells a refusal that is no judgment of the statement: DDL that capture has yet to see, or the session's state.
func isCircumstance(err error) bool {
	return sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_BAD_FIELD_ERROR,
		mysql.ER_TABLE_NOT_LOCKED, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, mysql.ER_LOCK_WAIT_TIMEOUT)
}

// family groups the field types in which one value can be sent.
func family(fieldType uint8) uint8 {
	switch fieldType {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
		mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_YEAR, mysql.MYSQL_TYPE_NEWDECIMAL:
		return mysql.MYSQL_TYPE_NEWDECIMAL
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return mysql.MYSQL_TYPE_DOUBLE
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return mysql.MYSQL_TYPE_DATETIME
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_TIME:
		return fieldType
	}
	return mysql.MYSQL_TYPE_VAR_STRING
}

// resultField is a column's definition as this session sees it.
func (r *request) resultField(column *schema.Column) schema.Field {
	field := column.ResultField(&r.settings.format, r.settings.collation)
	field.OrgName = column.Field.OrgName
	for _, name := range [...]*string{&field.DB, &field.Table, &field.OrgTable, &field.Name, &field.OrgName} {
		*name = r.settings.toResults(*name)
	}
	return field
}

// foreseeFields gives a prepare its columns. Where they hang on an instant that
// is not known yet, they are today's, or none: each execution sends its own.
func (r *request) foreseeFields(ctx context.Context) ([]schema.Field, error) {
	if err := r.parse(nil); err != nil {
		return nil, r.explain(ctx, err)
	}
	certain := r.instantsAreLiterals()
	var inputs []input
	var plan *planned
	var err error
	if certain {
		inputs, err = r.open(ctx)
	} else {
		inputs, err = r.openToday(ctx)
	}
	defer closeInputs(inputs)
	if err == nil {
		plan, err = r.plan(ctx, inputs)
	}
	if err == nil {
		err = r.authorize(ctx, inputs, plan.Plan)
	}
	if err != nil {
		err = r.explain(ctx, err)
		final := certain && r.syntax.Params == 0 && !sqlerr.Is(err, mysql.ER_NO_PARTITION_FOR_GIVEN_VALUE)
		if final || sqlerr.Denied(err) || !isVerdict(err) {
			return nil, err
		}
		return nil, nil
	}
	if r.syntax.Into != nil {
		return nil, nil
	}
	if r.syntax.Explain {
		return r.ownOutput(pathColumns()).fields, nil
	}
	out, err := r.output(ctx, inputs, plan.Plan, func() {})
	if err != nil {
		return nil, err
	}
	return out.fields, nil
}

// openToday gives each table its live definition.
func (r *request) openToday(ctx context.Context) (inputs []input, err error) {
	inputs = make([]input, len(r.syntax.Tables))
	for i, table := range r.syntax.Tables {
		if table.Source == syntax.State {
			inputs[i], err = r.openState(ctx, table.Name.Table)
		} else if table.Source == syntax.Catalog && r.pin != nil {
			inputs[i], err = r.openCatalog(ctx, table.Name.Table, r.pin.point)
		} else {
			inputs[i], err = r.liveInput(ctx, table)
		}
		if err != nil {
			return inputs, err
		}
	}
	return r.openViews(ctx, inputs)
}

func (r *request) liveInput(ctx context.Context, table syntax.Table) (input, error) {
	name, err := r.qualify(table.Name)
	if err != nil {
		return input{}, err
	}
	def := r.history.Definition(name)
	switch {
	case def != nil && table.Source == syntax.Past:
		return input{name: name, def: def}, nil
	case def != nil && table.Source == syntax.Diff:
		return r.diffInput(ctx, name, def, span{})
	}
	today, err := r.present(ctx)
	if err != nil {
		return input{}, err
	}
	return r.openTable(ctx, table, span{from: today, at: today})
}

// confirmsStored tells that a result has only tables' own columns, which the source describes as history does. No DDL can then have misled it.
func confirmsStored(plan *sqlrewrite.Plan, stored, live []schema.Field) bool {
	computed := func(column sqlrewrite.Column) bool { return column.Origin == nil }
	return !slices.ContainsFunc(plan.Columns, computed) && slices.EqualFunc(stored, live, sameType)
}

// hasUnseenDDL tells whether the source has changed a column that a plan reads, while capture has not
// got that far. What the source has just said about the statement is then about another table.
func (r *request) hasUnseenDDL(ctx context.Context, inputs []input, plan *sqlrewrite.Plan) (bool, error) {
	for i, in := range inputs {
		if in.view != nil || len(plan.Reads[i]) == 0 {
			continue
		}
		live, err := r.describe(ctx, newProbe(in.name, in.def, plan.Reads[i]).sql)
		if !isVerdict(err) {
			return false, err
		}
		// A table within a view may be closed to the user, and gives no fields.
		for n, field := range live {
			if !sameType(field, r.resultField(&in.def.Columns[plan.Reads[i][n]])) {
				return true, nil
			}
		}
	}
	return false, nil
}

func sameType(a, b schema.Field) bool {
	return a.Type == b.Type && a.Length == b.Length && a.Decimals == b.Decimals && a.Collation == b.Collation && a.Flags == b.Flags
}
