package functions

import (
	"fmt"
	"math"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// row is one row of a batch as the body of a function sees it. Arguments are numbered from 0.
type row struct {
	ctx  *Context
	out  *types.Vector
	args []*types.Vector
	i    int32
	// err, once set, ends the batch.
	err error
	// scratch is for building a result that setBuilt then copies.
	scratch []byte
}

func (r *row) isNull(n int) bool { return r.args[n].Nulls[r.args[n].Slot(r.i)] }

func (r *row) int(n int) int64 { return r.args[n].Ints[r.args[n].Slot(r.i)] }

func (r *row) float(n int) float64 { return r.args[n].Floats[r.args[n].Slot(r.i)] }

func (r *row) decimal(n int) *types.Decimal { return &r.args[n].Decimals[r.args[n].Slot(r.i)] }

func (r *row) bytes(n int) []byte { return r.args[n].Bytes[r.args[n].Slot(r.i)] }

// count returns an integer argument, taking unsigned values beyond the signed range as its limit.
func (r *row) count(n int) int64 {
	value := r.int(n)
	if value < 0 && isUnsigned(r.args[n].Type) {
		return math.MaxInt64
	}
	return value
}

func clampUnsigned(n int64, t types.Type) int64 {
	if n < 0 && isUnsigned(t) {
		return math.MaxInt64
	}
	return n
}

// text returns an argument as MySQL prints it. The result may use the scratch space.
func (r *row) text(n int) []byte {
	arg := r.args[n]
	if arg.Type.Kind.Storage() == types.InBytes {
		return r.bytes(n)
	}
	r.scratch = arg.AppendText(r.scratch[:0], arg.Slot(r.i))
	return r.scratch
}

func (r *row) setNull() { r.out.SetNull(r.i) }

func (r *row) setInt(n int64) { r.out.Ints[r.i] = n }

func (r *row) setBool(b bool) { r.out.Ints[r.i] = truth(b) }

func (r *row) setFloat(f float64) { r.out.Floats[r.i] = f }

func (r *row) setDecimal(d types.Decimal) { r.out.Decimals[r.i] = d }

// setShared stores bytes that belong to an argument, or that never change.
func (r *row) setShared(b []byte) { r.out.Bytes[r.i] = b }

// setBuilt stores a copy of bytes that were appended to the scratch space.
func (r *row) setBuilt(b []byte) {
	r.scratch = b
	r.out.SetBytes(r.i, b)
}

// alloc returns the n bytes of the result for the caller to fill.
func (r *row) alloc(n int) []byte {
	b := r.out.Alloc(n)
	r.out.Bytes[r.i] = b
	return b
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (c *Context) warn(code uint16, format string, args ...any) {
	c.Warn(sqlerr.Warning{Level: "Warning", Code: code, Message: fmt.Sprintf(format, args...)})
}

// shown returns an argument for a message, in utf8mb4 and not too long.
func (r *row) shown(n int) string {
	const longest = 128
	text := types.Transcode(r.text(n), r.args[n].Type.Collation, types.Utf8mb4Default)
	return strings.ToValidUTF8(string(text[:min(len(text), longest)]), "?")
}

// warnTruncated says that argument n was not wholly a value of the named type.
func (r *row) warnTruncated(typeName string, n int) {
	r.ctx.warn(mysql.ER_TRUNCATED_WRONG_VALUE, "Truncated incorrect %s value: '%s'", typeName, r.shown(n))
}

// overflow fails with error 1690. It shows the operands' values, where MySQL shows their SQL.
func (r *row) overflow(function string) {
	var shown strings.Builder
	for n, piece := range Syntax(function, "", len(r.args)) {
		shown.WriteString(piece)
		if n < len(r.args) {
			shown.WriteString(r.shown(n))
		}
	}
	r.outOfRange(r.out.Type.Kind, shown.String())
}

func (r *row) outOfRange(kind types.Kind, expression string) {
	r.err = sqlerr.New(mysql.ER_DATA_OUT_OF_RANGE, "%s value is out of range in '%s'",
		strings.ToUpper(kind.String()), expression)
}

// fitsPacket reports whether a result of n bytes is allowed, and makes the row NULL otherwise.
func (r *row) fitsPacket(n int64, function string, s *Settings) bool {
	if uint64(n) <= s.MaxAllowedPacket {
		return true
	}
	r.ctx.warn(mysql.ER_WARN_ALLOWED_PACKET_OVERFLOWED,
		"Result of %s() was larger than max_allowed_packet (%d) - truncated",
		strings.ToLower(function), s.MaxAllowedPacket)
	r.setNull()
	return false
}
