package expr

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"shim/reconstruct/schema"
)

// GroupConcat applies GROUP_CONCAT. DuckDB gathers one record for each row, of
// its place, its key and its text in hex; Go sorts, sifts and joins them.
func (b *Builder) GroupConcat(args []Expr, separator Expr, order []Sort, distinct bool, rows Rows) Expr {
	e := b.plainText(b.concat(args))
	separator = b.likeFirst([]Expr{e, separator})[1]
	key := "''"
	if distinct {
		keys := mapped(args, func(e Expr) Sort { return Sort{SQL: b.Key(e).SQL} })
		if key = "hex(" + Ordinal(keys...) + ")"; len(order) == 0 {
			order = keys
		}
	}
	unique := distinct && len(order) > 0
	result := textResult(e.collationName(), int64(min(b.GroupConcatMaxLen, maxComputedText)), implicit)
	result.scaleless = b.mariaDB()
	return b.call(result, func(args schema.Row, _ []byte) (schema.Value, error) {
		text, err := joinRecords(args[0].Bytes, separator.Value.Bytes, unique)
		if end := int(min(b.GroupConcatMaxLen, maxComputedText+1)); len(text) > end {
			for e.IsUTF8() && end > 0 && !utf8.RuneStart(text[end]) {
				end--
			}
			text = text[:end]
		}
		if err == nil {
			err = checkTextSize(int64(len(text)))
		}
		return schema.Value{Bytes: text}, err
	}, records(e, key, order, unique, rows))
}

// records gathers the rows' records. Unless they are unique, the order of the rows breaks ties.
func records(e Expr, key string, order []Sort, unique bool, rows Rows) Expr {
	modifier, place := "", "''"
	if ordinal, _ := rows.Order(); unique {
		modifier = "DISTINCT "
	} else if ordinal != "" {
		order = append(slices.Clip(order), Sort{SQL: ordinal})
	}
	if len(order) > 0 {
		place = "hex(" + Ordinal(order...) + ")"
	}
	return Expr{SQL: rows.Reduce("string_agg", modifier+place+" || ',' || "+key+" || ',' || hex("+e.SQL+"), ' '")}
}

// joinRecords keeps the first text of each key. With unique set, a second record of a key is a refusal.
func joinRecords(list, separator []byte, unique bool) (text []byte, err error) {
	records := bytes.Split(list, []byte{' '})
	slices.SortFunc(records, bytes.Compare)
	seen := map[string]bool{}
	for i, record := range records {
		_, record, _ = bytes.Cut(record, []byte{','})
		key, value, _ := bytes.Cut(record, []byte{','})
		if seen[string(key)] {
			if unique {
				return nil, Unsupported(ambiguousValue)
			}
			continue
		}
		if len(key) > 0 {
			seen[string(key)] = true
		}
		if i > 0 {
			text = append(text, separator...)
		}
		if text, err = hex.AppendDecode(text, value); err != nil || len(text) > maxComputedText {
			break
		}
	}
	return text, err
}
