package schema

// Func is a function of stored values that translated SQL calls. It runs on several threads
// at once. The same arguments must give the same result, since it may be remembered.
type Func struct {
	// Compute may build its result in scratch, or return a part of args, whose spare capacity is for its own use.
	Compute func(args Row, scratch []byte) (Value, error)

	// A function of one value that is not NULL may have one of these as well, with the same result.
	// They spare a scan the copying of Values, which takes longer than most such functions.

	// Test takes bytes, and gives 1 or 0.
	Test func(text, scratch []byte) bool
	// Append takes bytes, and gives bytes.
	Append func(dst, text []byte) ([]byte, error)
	// NewIntFunc makes a function for one thread.
	NewIntFunc func() IntFunc

	// Forget, if set, drops what the function has noted of a query's rows.
	Forget func()
}

// IntFunc is a Func from one Int to another. It returns false to leave a value to Compute.
type IntFunc func(int64) (int64, bool)
