package syntax

import (
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// introducers holds the character sets whose literals Literal reads.
var introducers = map[string]types.Collation{
	"_binary": types.Binary, "_utf8mb4": types.Utf8mb4Default, "_latin1": types.Latin1SwedishCI,
}

var temporalKinds = map[string]types.Kind{"date": types.Date, "timestamp": types.DateTime, "time": types.Time}

// Literal returns the value of a span that is one literal, perhaps with a sign, a type or an introducer.
func (in Input) Literal(span lex.Span) (types.Value, bool) {
	first, last := span.From, span.To-1
	switch {
	case first == last && in.Kind(first).IsLiteral():
		v, err := in.Value(first, in.Charsets)
		return v, err == nil
	case first == last:
		return types.NullValue(types.NullType), in.Is(first, "NULL")
	case first+1 != last:
		return types.Value{}, false
	case in.Is(first, "-") && in.Kind(last) == lex.Integer:
		n, err := strconv.ParseInt("-"+string(in.Raw(last)), 10, 64)
		return types.IntValue(n), err == nil
	}
	prefix := strings.ToLower(string(in.Raw(first)))
	if kind, ok := temporalKinds[prefix]; ok && in.Kind(last) == lex.String {
		return temporalLiteral(kind, in.Unquoted(last))
	}
	collation, ok := introducers[prefix]
	if !ok || in.Kind(last) != lex.String && in.Kind(last) != lex.Hex {
		return types.Value{}, false
	}
	v, err := in.Value(last, lex.Charsets{Client: collation, Connection: collation})
	v.Type = types.StringType(len(v.Bytes), collation, types.Coercible)
	return v, err == nil
}

// temporalLiteral reads a date or time that is spelled as MySQL would print it.
func temporalLiteral(kind types.Kind, text []byte) (types.Value, bool) {
	_, fraction, _ := strings.Cut(string(text), ".")
	vector := types.NewVector(types.Type{Kind: kind, Scale: uint8(min(len(fraction), 6))}, 1)
	if vector.ParseText(0, text) != nil {
		return types.Value{}, false
	}
	return vector.Value(0), string(vector.AppendText(nil, 0)) == string(text)
}
