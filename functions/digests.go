package functions

import (
	"crypto/md5"  //nolint:gosec // MySQL has the function
	"crypto/sha1" //nolint:gosec // MySQL has the function
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("MD5", 1, 1, digest(md5.New))
	define("SHA1", 1, 1, digest(sha1.New))
	alias(scalars, "SHA1", "SHA")
	define("SHA2", 2, 2, func(r *Request) (*Call, error) {
		size, known := r.knownInt(1)
		newHash := sha2[size]
		if known && newHash != nil {
			return digest(newHash)(r)
		}
		return nil, ErrNoKernel
	})
	define("CRC32", 1, 1, func(r *Request) (*Call, error) {
		return strict(types.UintType, r.each(asBytes), eachRow(func(r *row) {
			r.setInt(int64(crc32.ChecksumIEEE(r.bytes(0))))
		}))
	})
	define("HEX", 1, 1, resolveHex)
	define("UNHEX", 1, 1, func(r *Request) (*Call, error) {
		return strict(binaryType(textLength(r.Args[0].Type)), r.each(asBytes), eachRow(unhex))
	})
}

var sha2 = map[int64]func() hash.Hash{
	0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New,
}

func binaryType(length uint64) types.Type {
	return stringType(length, textRank{types.Binary, types.Coercible})
}

func digest(newHash func() hash.Hash) resolver {
	return func(r *Request) (*Call, error) {
		if !r.Settings.Collation.KeepsASCII() {
			return nil, ErrNoKernel
		}
		args := r.types()
		args[0] = asBytes(args[0])
		return strict(connectionText(2*uint64(newHash().Size()), r.Settings), args, eachRowWith(func() func(*row) {
			h := newHash()
			return func(r *row) {
				h.Reset()
				h.Write(r.bytes(0))
				r.scratch = h.Sum(r.scratch[:0])
				hex.Encode(r.alloc(2*len(r.scratch)), r.scratch)
			}
		}))
	}
}

func resolveHex(r *Request) (*Call, error) {
	s, arg := r.Settings, r.Args[0].Type
	switch {
	case !s.Collation.KeepsASCII() || arg.Kind.IsNumber() && !arg.Kind.IsInteger():
		return nil, ErrNoKernel
	case arg.Kind.IsInteger():
		return strict(connectionText(16, s), r.types(), eachRow(func(r *row) {
			n := uint64(r.int(0))
			digits := r.alloc(max((bits.Len64(n)+3)/4, 1))
			for i := len(digits) - 1; i >= 0; i, n = i-1, n>>4 {
				digits[i] = upperHex[n&15]
			}
		}))
	}
	length := min(2*textLength(arg)*uint64(rankOf(arg).collation.MaxBytes()), math.MaxUint32)
	return strict(connectionText(length, s), r.each(asBytes), eachRow(func(r *row) {
		raw := r.bytes(0)
		digits := r.alloc(2 * len(raw))
		for i, b := range raw {
			digits[2*i], digits[2*i+1] = upperHex[b>>4], upperHex[b&15]
		}
	}))
}

func unhex(r *row) {
	digits := r.bytes(0)
	if len(digits)%2 == 1 {
		r.scratch = append(append(r.scratch[:0], '0'), digits...)
		digits = r.scratch
	}
	if _, err := hex.Decode(r.alloc(len(digits)/2), digits); err != nil {
		r.ctx.warn(mysql.ER_WRONG_VALUE_FOR_TYPE, "Incorrect string value: '%s' for function unhex", r.shown(0))
		r.setNull()
	}
}
