package functions

import (
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	defineAggregate("GROUP_CONCAT", 1, many, resolveGroupConcat)
	defineAggregate("JSON_ARRAYAGG", 1, 1, func(r *Request) (*Aggregate, error) {
		return &Aggregate{
			Type: jsonType, ArgTypes: r.each(asJSON), KeepsNulls: true,
			New: func() Accumulator { return new(jsonArrays) },
		}, nil
	})
	defineAggregate("JSON_OBJECTAGG", 2, 2, func(r *Request) (*Aggregate, error) {
		name := r.Args[0].Type
		if name.Kind != types.Null && rankOf(name).collation == types.Binary {
			const invalidCharset = 3144
			return nil, sqlerr.New(invalidCharset,
				"Cannot create a JSON value from a string with CHARACTER SET 'binary'.")
		}
		args := []types.Type{textIn(name, types.Utf8mb4Bin), asJSON(r.Args[1].Type)}
		return &Aggregate{
			Type: jsonType, ArgTypes: args, KeepsNulls: true, New: func() Accumulator { return new(jsonObjects) },
		}, nil
	})
}

func resolveGroupConcat(r *Request) (*Aggregate, error) {
	rank, err := commonRank(r.Name, r.types(), r.Settings)
	limit := r.Settings.GroupConcatMaxLen
	separator := types.Transcode([]byte(r.Option), types.Utf8mb4Default, rank.collation)
	return &Aggregate{
		Type: stringType(limit, rank), ArgTypes: allIn(r.types(), rank.collation),
		New: func() Accumulator { return &groupConcat{separator: separator, limit: limit, collation: rank.collation} },
	}, err
}

type concatenation struct {
	text         []byte
	started, cut bool
	// size is the length that foreign text has in its own character set.
	size uint64
}

type groupConcat struct {
	states[concatenation]
	separator []byte
	limit     uint64
	collation types.Collation
	// rows counts what was added to all groups, which is how MySQL's warning numbers a row.
	rows int
}

func (g *groupConcat) Add(ctx *Context, args []*types.Vector, groups []int32, rows types.Sel) error {
	for _, i := range rows {
		state := &g.of[groups[i]]
		if state.cut || anyNull(args, i) {
			continue
		}
		g.rows++
		before := len(state.text)
		if state.started {
			state.text = append(state.text, g.separator...)
		}
		for _, arg := range args {
			state.text = append(state.text, arg.Bytes[i]...)
		}
		state.started = true
		if g.cutToLimit(state, before) {
			state.cut = true
			ctx.warn(mysql.ER_CUT_VALUE_GROUP_CONCAT, "Row %d was cut by GROUP_CONCAT()", g.rows)
		}
	}
	return nil
}

// cutToLimit shortens text that has grown too long from some length on, and reports whether it had to.
func (g *groupConcat) cutToLimit(state *concatenation, from int) bool {
	if !g.collation.Foreign() {
		isLong := uint64(len(state.text)) > g.limit
		if isLong {
			state.text = state.text[:g.collation.WellFormed(state.text[:g.limit])]
		}
		return isLong
	}
	codes := g.collation.Codes()
	for from < len(state.text) {
		_, width := utf8.DecodeRune(state.text[from:])
		state.size += uint64(len(codes.Encode(state.text[from : from+width])))
		if state.size > g.limit {
			state.text = state.text[:from]
			return true
		}
		from += width
	}
	return false
}

func (g *groupConcat) Result(_ *Context, out *types.Vector, first int) error {
	for i, state := range g.wanted(out, first) {
		out.Bytes[i] = state.text
		if !state.started {
			out.SetNull(int32(i))
		}
	}
	return nil
}

// document returns the text of a JSON slot, in which SQL's NULL is JSON's.
func document(v *types.Vector, i int32) []byte {
	if v.Nulls[i] {
		return jsonNull
	}
	return v.Bytes[i]
}

var jsonNull = []byte("null")

// jsonArrays holds each group's array without its closing bracket.
type jsonArrays struct{ states[[]byte] }

func (a *jsonArrays) Add(_ *Context, args []*types.Vector, groups []int32, rows types.Sel) error {
	for _, i := range rows {
		text, before := &a.of[groups[i]], ", "
		if len(*text) == 0 {
			before = "["
		}
		*text = append(append(*text, before...), document(args[0], i)...)
	}
	return nil
}

func (a *jsonArrays) Result(_ *Context, out *types.Vector, first int) error {
	for i, text := range a.wanted(out, first) {
		if len(text) == 0 {
			out.SetNull(int32(i))
		} else {
			out.Bytes[i] = append(append(out.Alloc(len(text) + 1)[:0], text...), ']')
		}
	}
	return nil
}

// jsonObjects holds each group's members in the order they came.
type jsonObjects struct {
	states[[]jsonMember]
	memory  types.Vector
	scratch []byte
}

func (o *jsonObjects) Add(_ *Context, args []*types.Vector, groups []int32, rows types.Sel) error {
	own := func(b []byte) []byte { return append(o.memory.Alloc(len(b))[:0], b...) }
	for _, i := range rows {
		if args[0].Nulls[i] {
			return errNullMemberName()
		}
		o.of[groups[i]] = append(o.of[groups[i]], jsonMember{own(args[0].Bytes[i]), own(document(args[1], i))})
	}
	return nil
}

func (o *jsonObjects) Result(_ *Context, out *types.Vector, first int) error {
	for i, members := range o.wanted(out, first) {
		if len(members) == 0 {
			out.SetNull(int32(i))
			continue
		}
		o.scratch = appendObject(o.scratch[:0], members)
		out.SetBytes(int32(i), o.scratch)
	}
	return nil
}
