package expr

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// This file has the functions of a string's bytes.

// ofBytes applies f to the bytes that the server has for e.
func (b *Builder) ofBytes(result, e Expr, f func(data, scratch []byte) (schema.Value, error)) Expr {
	return b.call(result, func(args schema.Row, scratch []byte) (schema.Value, error) {
		return f(args[0].Bytes, scratch)
	}, b.wellFormed(b.text(e)))
}

// lengthIn is LENGTH or BIT_LENGTH.
func lengthIn(unitsPerByte int) builder {
	return func(b *Builder, args []Expr) Expr {
		return b.ofBytes(integerResult(10), args[0], func(data, _ []byte) (schema.Value, error) { return intValue(unitsPerByte * len(data)) })
	}
}

func (b *Builder) ascii(args []Expr) Expr {
	return b.ofBytes(integerResult(3), args[0], func(data, _ []byte) (schema.Value, error) {
		return intValue(int64(scalar.BigEndian(data[:min(len(data), 1)])))
	})
}

func (b *Builder) ord(args []Expr) Expr {
	e := b.plainText(args[0])
	return b.ofBytes(integerResult(10), e, func(data, _ []byte) (schema.Value, error) {
		return intValue(int64(scalar.BigEndian(data[:e.offset(data, 1)])))
	})
}

func (b *Builder) crc32(args []Expr) Expr {
	return b.ofBytes(Expr{Type: integerType(true), digits: 10}, args[0], func(data, _ []byte) (schema.Value, error) {
		return intValue(int64(crc32.ChecksumIEEE(data)))
	})
}

// digest is MD5 or one of the SHA functions.
func digest(start func() hash.Hash) builder {
	return func(b *Builder, args []Expr) Expr {
		if !b.mariaDB() && slices.ContainsFunc(b.matched, func(sql string) bool { return strings.Contains(args[0].SQL, sql) }) {
			return b.Refuse("a digest of what a regular expression gives, which MySQL loses after the first row")
		}
		if !b.mariaDB() && args[0].collated {
			return b.Refuse("a digest of LOCATE, LEAST or GREATEST, which MySQL then computes under a binary collation; CONCAT it first")
		}
		result := b.connectionText(128, coercible)
		result.ascii = !b.mariaDB()
		return b.ofBytes(result, args[0], func(data, scratch []byte) (schema.Value, error) {
			h := start()
			h.Write(data)
			return bytesValue(hex.AppendEncode(scratch, h.Sum(nil)))
		})
	}
}

func (b *Builder) sha2(args []Expr) Expr {
	size, ok := args[1].ConstInt()
	start := map[int64]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}[size]
	if !ok || start == nil {
		return b.Refuse("SHA2 of a length other than a constant 224, 256, 384 or 512")
	}
	return digest(start)(b, args)
}

func (b *Builder) hex(args []Expr) Expr {
	e := args[0]
	if e.Kind == schema.Integer || e.Kind == schema.Bit {
		return b.call(b.connectionText(16, coercible), func(args schema.Row, scratch []byte) (schema.Value, error) {
			return bytesValue(bytes.ToUpper(strconv.AppendUint(scratch, uint64(args[0].Int), 16)))
		}, e)
	}
	if !e.isString() && !e.isNull() {
		return b.Refuse("HEX of %s", describe(e))
	}
	text := b.call(b.connectionText(2*e.Size, coercible), func(args schema.Row, scratch []byte) (schema.Value, error) {
		return schema.Value{Bytes: bytes.ToUpper(hex.AppendEncode(scratch, args[0].Bytes))}, checkTextSize(2 * int64(len(args[0].Bytes)))
	}, b.wellFormed(b.text(e)))
	if b.mariaDB() || e.Size == 0 || e.Size%(2*maxComputedText) != 0 {
		return text
	}
	// MySQL doubles the length that it expects in 32 bits, which can leave none of what it sets aside for any count.
	return b.uncut(text, func(text []byte) bool { return len(text) == 0 },
		"HEX of a string that is padded or repeated by a computed count, which MySQL's temporary tables can empty; CAST that AS CHAR(n)")
}

func (b *Builder) unhex(args []Expr) Expr {
	e := b.plainText(args[0])
	return b.call(textResult("binary", (e.Size+1)/2, coercible), func(args schema.Row, scratch []byte) (schema.Value, error) {
		digits := args[0].Bytes
		if len(digits)%2 == 1 {
			digits = append([]byte{'0'}, digits...)
		}
		if data, err := hex.AppendDecode(scratch, digits); err == nil {
			return bytesValue(data)
		}
		return null, nil
	}, e)
}
