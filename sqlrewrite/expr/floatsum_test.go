package expr

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestListsFollowTheSignOfTheirNumbers(t *testing.T) {
	list := func(numbers ...int64) (memory []byte) {
		for _, n := range numbers {
			memory = binary.NativeEndian.AppendUint64(memory, uint64(n))
		}
		return memory
	}
	for unsigned, want := range map[bool][]byte{false: list(20, 30, 10), true: list(30, 10, 20)} {
		if got := inOrder(list(10, 20, 30), list(5, -1, 0), unsigned); !slices.Equal(got, want) {
			t.Errorf("unsigned %v: got %v, want %v", unsigned, got, want)
		}
	}
}
