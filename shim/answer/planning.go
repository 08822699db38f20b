package answer

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/charset"
	"shim/sqlrewrite/expr"
)

// watchedSource notes whether a plan has asked the session anything.
type watchedSource struct {
	source expr.Source
	asked  bool
}

func (w *watchedSource) Evaluate(sql string) (expr.Evaluated, error) {
	w.asked = true
	return w.source.Evaluate(sql)
}

func (w *watchedSource) Zone(name string) (*time.Location, error) {
	w.asked = true
	return w.source.Zone(name)
}

func (w *watchedSource) Now() (time.Time, error) {
	w.asked = true
	return w.source.Now()
}

// sessionSource answers a plan's questions on the client's own connection.
type sessionSource struct {
	ctx context.Context
	*request
}

func (r *request) planningSource(ctx context.Context) expr.Source {
	if r.isLocal() {
		return localSource{sessionSource{ctx, r}}
	}
	return sessionSource{ctx, r}
}

func (s sessionSource) Evaluate(sql string) (v expr.Evaluated, err error) {
	if s.probing {
		return v, errMustAsk
	}
	values, fields, err := s.selectValuesAnd(s.ctx,
		[]string{"HEX(CAST(" + sql + " AS BINARY))", "COLLATION(" + sql + ")", "COERCIBILITY(" + sql + ")"}, ", "+sql)
	if err != nil {
		return v, err
	}
	v = expr.Evaluated{Null: values[0].Null, Field: fields[len(fields)-1], Collation: values[1].Text}
	if v.Text, err = hex.DecodeString(values[0].Text); err == nil {
		v.Coercibility, err = strconv.Atoi(values[2].Text)
	}
	return v, err
}

// Now asks the source, since SET timestamp can move its clock.
func (s sessionSource) Now() (time.Time, error) {
	switch {
	case !s.sessionNow.IsZero():
		return s.sessionNow, nil
	case s.probing:
		return time.Time{}, errMustAsk
	}
	values, err := s.selectValues(s.ctx, "CAST(@@timestamp AS DECIMAL(20,6))")
	if err != nil {
		return time.Time{}, err
	}
	micros, err := strconv.ParseInt(strings.Replace(values[0].Text, ".", "", 1), 10, 64)
	if err == nil {
		s.sessionNow = time.UnixMicro(micros)
	}
	return s.sessionNow, err
}

func (s sessionSource) Zone(name string) (*time.Location, error) {
	if s.probing {
		return nil, errMustAsk
	}
	values, err := s.selectValues(s.ctx, "CONVERT_TZ('2001-01-01', '+00:00', "+schema.TextLiteral(name)+")", "@@system_time_zone")
	if err != nil || values[0].Null {
		return nil, err
	}
	if strings.EqualFold(name, "SYSTEM") {
		name = "SYSTEM"
	}
	return s.zones.find(s.ctx, s.handler, name, values[1].Text)
}

// localSource answers a plan's questions in a local session, whose stand-in knows values but no collations.
type localSource struct{ sessionSource }

func (s localSource) Evaluate(sql string) (v expr.Evaluated, err error) {
	if s.probing {
		return v, errMustAsk
	}
	values, fields, err := s.selectValuesAnd(s.ctx, []string{sql}, ", "+sql)
	if err != nil {
		return v, err
	}
	const implicit, system = 2, 3
	v = expr.Evaluated{Text: []byte(values[0].Text), Null: values[0].Null, Field: fields[1], Collation: "utf8mb3_general_ci", Coercibility: system}
	if isUsers := strings.HasPrefix(sql, "@") && !strings.HasPrefix(sql, "@@"); isUsers {
		v.Collation, v.Coercibility = s.settings.planning.Collation, implicit
		v.Text, err = charset.ConvertExactly(nil, v.Text, utf8mb4, s.settings.planning.Charset)
	}
	return v, err
}

func (s localSource) Zone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "SYSTEM") {
		name = "SYSTEM"
	}
	zone, err := s.history.Source().Zone(name)
	if err != nil {
		// The source's zone tables may have had it, so NULL could be wrong.
		return nil, unsupported("the time zone '%.64s' in a session without a source", name)
	}
	return zone, nil
}
