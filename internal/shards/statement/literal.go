package statement

import (
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// introducers holds the character sets whose literals Literal reads.
var introducers = map[string]types.Collation{
	"_binary": types.Binary, "_utf8mb4": types.Utf8mb4Default, "_latin1": types.Latin1SwedishCI,
}

// Literal returns the value of a span that is one literal, perhaps negative or with an introducer.
func (s Statement) Literal(span Span) (types.Value, bool) {
	first, last := span.From, span.To-1
	switch {
	case first == last && s.Kind(first).IsLiteral():
		v, err := s.Value(first, s.Charsets)
		return v, err == nil
	case first == last:
		return types.NullValue(types.NullType), s.Is(first, "NULL")
	case first+1 != last:
		return types.Value{}, false
	case s.Is(first, "-") && s.Kind(last) == lex.Integer:
		n, err := strconv.ParseInt("-"+string(s.Raw(last)), 10, 64)
		return types.IntValue(n), err == nil
	}
	collation, ok := introducers[strings.ToLower(string(s.Raw(first)))]
	if !ok || s.Kind(last) != lex.String && s.Kind(last) != lex.Hex {
		return types.Value{}, false
	}
	v, err := s.Value(last, lex.Charsets{Client: collation, Connection: collation})
	v.Type = types.StringType(len(v.Bytes), collation, types.Coercible)
	return v, err == nil
}
