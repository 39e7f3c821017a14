package physical

import (
	"fmt"

	"github.com/shoal-sql/shoal/internal/types"
)

// lossless keeps a value from being rounded or respelled on its way out of a SELECT.
func lossless(sql SQL, t types.Type, sent bool) SQL {
	const maxPrecision, maxScale = 65, 30
	switch {
	case t.Kind == types.Numeric && t.Has(types.Unrounded) && !t.Has(types.OwnScale):
		if scale := min(maxPrecision-(int(t.Length)-int(t.Scale)), maxScale); scale > int(t.Scale) {
			return concat("CAST(", sql, fmt.Sprintf(" AS DECIMAL(%d,%d))", maxPrecision, scale))
		}
	case sent && t.Kind == types.Bit: // which otherwise comes as bytes or as digits, depending on the node's plan
		return concat("CAST(", sql, " AS UNSIGNED)")
	case sent && (t.Kind == types.Float || t.Kind == types.Double && t.Scale != types.FloatingScale):
		return concat("CAST(", sql, " AS DOUBLE)")
	}
	return sql
}

// emptyUnlessPlain sends a document that does not equal its own text as the empty string, which no
// document is. That is one with a date, time or binary string in it, which reads back as a string.
func emptyUnlessPlain(document SQL) SQL {
	asText := concat("CAST(", document, " AS CHAR CHARACTER SET utf8mb4)")
	return concat("IF(", document, " <> CAST(", asText, " AS JSON), '', ", asText, ")")
}
