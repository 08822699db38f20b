package expr

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func listOf(numbers ...int64) (memory []byte) {
	for _, n := range numbers {
		memory = binary.NativeEndian.AppendUint64(memory, uint64(n))
	}
	return memory
}

func TestListsFollowTheSignOfTheirNumbers(t *testing.T) {
	for unsigned, want := range map[bool][]byte{false: listOf(20, 30, 10), true: listOf(30, 10, 20)} {
		if got := inOrder(listOf(10, 20, 30), listOf(5, -1, 0), unsigned); !slices.Equal(got, want) {
			t.Errorf("unsigned %v: got %v, want %v", unsigned, got, want)
		}
	}
}

func TestAListInAnyOrderIsSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size := range 200 {
		numbers := make([]int64, size)
		for i := range numbers {
			numbers[i] = random.Int64N(100) - 50
		}
		list := listOf(numbers...)
		if slices.Sort(numbers); !slices.Equal(inOrder(list, list, false), listOf(numbers...)) {
			t.Fatalf("%v is left out of order", list)
		}
	}
}
