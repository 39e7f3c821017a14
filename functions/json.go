package functions

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// These have kernels because a node that read their arguments back from text would turn 1.50 into 1.5.
func init() {
	define("JSON_ARRAY", 0, many, func(r *Request) (*Call, error) {
		return &Call{Type: jsonType, ArgTypes: r.each(asJSON), NewKernel: eachRow(func(r *row) {
			r.scratch = append(r.scratch[:0], '[')
			text := r.scratch
			for n, arg := range r.args {
				if n > 0 {
					text = append(text, ", "...)
				}
				text = append(text, document(arg, arg.Slot(r.i))...)
			}
			r.setBuilt(append(text, ']'))
		})}, nil
	})
	define("JSON_OBJECT", 0, many, resolveJSONObject)
}

func resolveJSONObject(r *Request) (*Call, error) {
	args := r.each(asJSON)
	for n := 0; n < len(args); n += 2 {
		name := r.Args[n].Type
		if n+1 == len(args) || !name.Kind.IsText() || name.Collation == types.Binary {
			return nil, ErrNoKernel
		}
		args[n] = textIn(name, types.Utf8mb4Bin)
	}
	return &Call{Type: jsonType, ArgTypes: args, NewKernel: eachRowWith(func() func(*row) {
		var members []jsonMember
		return func(r *row) {
			members = members[:0]
			for n := 0; n < len(r.args); n += 2 {
				if r.isNull(n) {
					r.err = errNullMemberName()
					return
				}
				members = append(members, jsonMember{r.bytes(n), document(r.args[n+1], r.args[n+1].Slot(r.i))})
			}
			r.setBuilt(appendObject(r.scratch[:0], members))
		}
	})}, nil
}

func errNullMemberName() error {
	const nullMemberName = 3158
	return sqlerr.New(nullMemberName, "JSON documents may not contain NULL member names.")
}

type jsonMember struct{ name, value []byte }

// appendObject orders names as MySQL does, the shorter first, and keeps the last value of each.
func appendObject(dst []byte, members []jsonMember) []byte {
	slices.SortStableFunc(members, func(a, b jsonMember) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), bytes.Compare(a.name, b.name))
	})
	dst = append(dst, '{')
	before := ""
	for n, member := range members {
		if n+1 == len(members) || !bytes.Equal(member.name, members[n+1].name) {
			dst = types.AppendJSONQuoted(append(dst, before...), member.name)
			dst = append(append(dst, ": "...), member.value...)
			before = ", "
		}
	}
	return append(dst, '}')
}

var (
	documentMakers = strings.Fields(`CAST JSON_ARRAY JSON_OBJECT JSON_ARRAYAGG JSON_OBJECTAGG JSON_SET JSON_INSERT
		JSON_REPLACE JSON_ARRAY_APPEND JSON_ARRAY_INSERT`)
	documentCarriers = append(
		strings.Fields(`JSON_EXTRACT JSON_UNQUOTE JSON_VALUE JSON_LENGTH JSON_DEPTH JSON_KEYS JSON_PRETTY
		JSON_VALID JSON_REMOVE JSON_CONTAINS_PATH JSON_MERGE_PATCH JSON_MERGE_PRESERVE IF IFNULL COALESCE CASE CONCAT
		ANY_VALUE COUNT GROUP_CONCAT LAG LEAD FIRST_VALUE LAST_VALUE NTH_VALUE :=`), "IS NULL", keepIf)
)

// MakesDocuments reports whether a function puts its other arguments into the document that it gives.
func MakesDocuments(name string) bool { return slices.Contains(documentMakers, name) }

// CarriesDocuments reports whether a function's result prints the same if a date or binary string in
// a JSON argument is replaced by its text.
func CarriesDocuments(name string) bool {
	return MakesDocuments(name) || slices.Contains(documentCarriers, name)
}
