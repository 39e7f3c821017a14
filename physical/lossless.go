package physical

import (
	"fmt"

	"github.com/shoal-sql/shoal/internal/types"
)

// lossless returns a select item whose text keeps the value exactly.
func lossless(sql SQL, t types.Type, sent bool) SQL {
	const maxPrecision, maxScale = 65, 30
	switch {
	case t.Kind == types.Numeric && t.Has(types.Unrounded) && !t.Has(types.OwnScale):
		if scale := min(maxPrecision-(int(t.Length)-int(t.Scale)), maxScale); scale > int(t.Scale) {
			return concat("CAST(", sql, fmt.Sprintf(" AS DECIMAL(%d,%d))", maxPrecision, scale))
		}
	case sent && t.TravelsAsBytes():
		return concat("CAST(CONVERT(", sql, " USING "+t.Collation.Charset()+") AS BINARY)")
	case sent && t.Kind == types.Bit: // which otherwise comes as bytes or as digits, depending on the node's plan
		return concat("CAST(", sql, " AS UNSIGNED)")
	case sent && (t.Kind == types.Float || t.Kind == types.Double && t.Scale != types.FloatingScale):
		return concat("CAST(", sql, " AS DOUBLE)")
	}
	return sql
}

// emptyUnlessPlain makes a node send the empty string for a document that differs from its own text, because it has a
// date, a time or a binary string in it. No real document is empty.
func emptyUnlessPlain(document SQL) SQL {
	asText := concat("CAST(", document, " AS CHAR CHARACTER SET utf8mb4)")
	return concat("IF(", document, " <> CAST(", asText, " AS JSON), '', ", asText, ")")
}
