package expr

import (
	"strings"
	"testing"

	"shim/reconstruct/schema"
)

func TestStringsThatDifferOnlyAfterTheSortLengthAreRefused(t *testing.T) {
	long := strings.Repeat("x", 1024)
	for second, refused := range map[string]bool{long + "a": false, "b" + long: false, long + "b": true} {
		var b Builder
		b.SortKey(textResult("utf8mb4_general_ci", 1<<16, implicit).At("t1.c0"))
		var err error
		for _, text := range []string{long + "a", second} {
			_, err = b.Funcs[0].Compute(schema.Row{{Bytes: []byte(text)}}, nil)
		}
		if (err != nil) != refused {
			t.Errorf("%c...%c: got %v", second[0], second[len(second)-1], err)
		}
	}
}
