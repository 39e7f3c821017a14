package wire

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Prepared is a server's answer to COM_STMT_PREPARE.
type Prepared struct {
	ID                  uint32
	Parameters, Columns []Column
	Warnings            uint16
}

// The flags of COM_STMT_EXECUTE.
const (
	wantsCursor  = 0x01
	unsignedType = 0x80
)

// Binding holds the parameters of one prepared statement. Their types last from one execution to the
// next, and their values for as long as the command that brought them.
type Binding struct {
	Parameters []Parameter
	// types holds the types in the protocol's encoding. It is empty until the client has sent some.
	types string
	// long holds the values that were sent in pieces.
	long map[int][]byte
}

// NewBinding returns the binding of a statement with count parameters.
func NewBinding(count int) Binding { return Binding{Parameters: make([]Parameter, count)} }

// BindIntegers returns a binding of BIGINTs.
func BindIntegers(values []int64) *Binding {
	const width = 8
	b := NewBinding(len(values))
	data := make([]byte, 0, width*len(values))
	for i, value := range values {
		data = binary.LittleEndian.AppendUint64(data, uint64(value))
		b.Parameters[i] = Parameter{Type: mysql.MYSQL_TYPE_LONGLONG, Data: data[width*i:]}
	}
	b.types = strings.Repeat(string([]byte{mysql.MYSQL_TYPE_LONGLONG, 0}), len(values))
	return &b
}

// Types returns the parameters' types from the last execution, in the protocol's encoding.
func (b *Binding) Types() string { return b.types }

// AddLongData takes the argument of COM_STMT_SEND_LONG_DATA, after the statement's id.
func (b *Binding) AddLongData(argument []byte) error {
	r := reader{rest: argument}
	i := int(r.fixed(2))
	if r.short || i >= len(b.Parameters) {
		return ErrMalformed
	}
	if b.long == nil {
		b.long = map[int][]byte{}
	}
	b.long[i] = append(b.long[i], r.rest...)
	return nil
}

// Clear forgets the values, long ones included.
func (b *Binding) Clear() {
	b.long = nil
	for i := range b.Parameters {
		b.Parameters[i].Data = nil
	}
}

// Read takes the argument of COM_STMT_EXECUTE, after the statement's id, and reports whether it asks
// for a cursor. attributes says that the client has CLIENT_QUERY_ATTRIBUTES.
func (b *Binding) Read(argument []byte, attributes bool) (cursor bool, err error) {
	r := reader{rest: argument}
	flags := r.fixed(1)
	r.fixed(4) // the count of iterations, which is always 1
	if len(b.Parameters) == 0 {
		return flags&wantsCursor != 0, r.err()
	}
	count := uint64(len(b.Parameters))
	if attributes {
		count = r.count()
	}
	if count < uint64(len(b.Parameters)) || count > math.MaxUint16 {
		return false, ErrMalformed
	}
	nulls := r.bytes((count + 7) / 8)
	if r.fixed(1) != 0 {
		b.readTypes(&r, int(count), attributes)
	}
	if r.short || b.types == "" {
		return false, ErrMalformed
	}
	for i := range b.Parameters {
		p := &b.Parameters[i]
		data, isLong := b.long[i]
		p.Null = !isLong && (nulls[i/8]>>(i%8)&1 != 0 || p.Type == mysql.MYSQL_TYPE_NULL)
		if !p.Null && !isLong {
			data = r.value(p.Type)
		}
		p.Data = data
		if !p.Null && !p.valid(isLong) {
			return false, ErrMalformed
		}
	}
	return flags&wantsCursor != 0, r.err()
}

func (b *Binding) readTypes(r *reader, count int, named bool) {
	var buffer [64]byte
	types := buffer[:0]
	for i := 0; i < count && !r.short; i++ {
		fieldType, flags := byte(r.fixed(1)), byte(r.fixed(1))&unsignedType
		if named {
			r.bytes(r.count())
		}
		if i < len(b.Parameters) {
			b.Parameters[i].Type, b.Parameters[i].Unsigned = fieldType, flags != 0
			types = append(types, fieldType, flags)
		}
	}
	if r.short {
		b.types = ""
	} else if b.types != string(types) {
		b.types = string(types)
	}
}

// appendExecute builds the argument of a COM_STMT_EXECUTE that has all the values and no cursor.
func (b *Binding) appendExecute(dst []byte, statement uint32) []byte {
	dst = append(binary.LittleEndian.AppendUint32(dst, statement), 0, 1, 0, 0, 0)
	if len(b.Parameters) == 0 {
		return dst
	}
	nulls := len(dst)
	dst = append(dst, make([]byte, (len(b.Parameters)+7)/8)...)
	dst = append(dst, 1) // the types follow
	dst = append(dst, b.types...)
	for i := range b.Parameters {
		switch p := &b.Parameters[i]; {
		case p.Null:
			dst[nulls+i/8] |= 1 << (i % 8)
		case fixedWidth(p.Type) > 0:
			dst = append(dst, p.Data...)
		default:
			dst = AppendField(dst, p.Data)
		}
	}
	return dst
}

// SkipAttributes returns the text of a COM_QUERY from a client that has CLIENT_QUERY_ATTRIBUTES.
func SkipAttributes(argument []byte) ([]byte, error) {
	r := reader{rest: argument}
	count := r.count()
	r.count() // the number of parameter sets, which is always 1
	if count == 0 || r.short {
		return r.rest, r.err()
	}
	if count > math.MaxUint16 {
		return nil, ErrMalformed
	}
	nulls := r.bytes((count + 7) / 8)
	r.fixed(1) // says that the types follow
	attributes := NewBinding(int(count))
	attributes.readTypes(&r, int(count), true)
	for i, p := range attributes.Parameters {
		if !r.short && nulls[i/8]>>(i%8)&1 == 0 && p.Type != mysql.MYSQL_TYPE_NULL {
			r.value(p.Type)
		}
	}
	return r.rest, r.err()
}
