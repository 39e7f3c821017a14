package functions

import (
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// textRank is an expression's collation and coercibility.
type textRank struct {
	collation    types.Collation
	coercibility types.Coercibility
}

func rankOf(t types.Type) textRank {
	switch {
	case t.Kind.IsText():
		return textRank{t.Collation, t.Coercibility}
	case t.Kind == types.Null:
		return textRank{types.Binary, types.Ignorable}
	case t.Kind == types.JSON:
		return textRank{types.Utf8mb4Bin, types.Implicit}
	case t.Kind == types.Geometry, t.Kind == types.Bit:
		return textRank{types.Binary, types.Implicit}
	}
	return textRank{types.Latin1SwedishCI, types.FromNumber}
}

func (a textRank) String() string {
	names := [...]string{"EXPLICIT", "NONE", "IMPLICIT", "SYSCONST", "COERCIBLE", "NUMERIC", "IGNORABLE"}
	return fmt.Sprintf("(%s,%s)", a.collation.Name(), names[a.coercibility])
}

// absorbs reports whether b is converted to a's character set when the two character sets differ.
func (a textRank) absorbs(b textRank) bool {
	stronger, equal := a.coercibility < b.coercibility, a.coercibility == b.coercibility
	switch {
	case a.collation == types.Binary:
		return stronger || equal
	case b.collation == types.Binary:
		return stronger
	case stronger:
		return a.collation.IsUnicode() || b.collation.Charset() == "ascii" || b.coercibility >= types.SystemConstant
	case !equal:
		return false
	case a.collation.IsUnicode() && b.collation.IsUnicode():
		return a.collation.Charset() == "utf8mb4"
	}
	return a.collation.IsUnicode() || b.collation.Charset() == "ascii"
}

// merge applies MySQL's rules for the collation of two strings that are combined.
func (a textRank) merge(b textRank) (_ textRank, ok bool) {
	switch {
	case a.collation.Charset() != b.collation.Charset():
		if a.absorbs(b) {
			return a, true
		}
		return b, b.absorbs(a)
	case a == b, a.coercibility < b.coercibility:
		return a, true
	case b.coercibility < a.coercibility:
		return b, true
	case a.coercibility == types.Explicit, a.collation.SortsByCode() && b.collation.SortsByCode():
		return a, false
	case a.collation.SortsByCode():
		return a, true
	case b.collation.SortsByCode():
		return b, true
	}
	byCode, ok := types.CollationByName(a.collation.Charset() + "_bin")
	return textRank{byCode, types.NoCollation}, ok
}

// commonRank returns the collation of a string made from values of the given types.
func commonRank(operation string, list []types.Type, s *Settings) (textRank, error) {
	rank, clashed := rankOf(list[0]), false
	for _, t := range list[1:] {
		var ok bool
		rank, ok = rank.merge(rankOf(t))
		if !ok {
			if rank.coercibility == types.Explicit {
				return rank, illegalMix(operation, list)
			}
			// Only an explicit COLLATE on a later operand can still resolve the conflict.
			rank, clashed = textRank{types.Binary, types.NoCollation}, true
		}
	}
	if clashed && rank.coercibility != types.Explicit {
		return rank, illegalMix(operation, list)
	}
	if rank.coercibility == types.FromNumber {
		return textRank{s.Collation, types.Coercible}, nil
	}
	return rank, nil
}

// comparedRank returns the collation in which strings of the given types are compared.
func comparedRank(operation string, list []types.Type, s *Settings) (textRank, error) {
	rank, err := commonRank(operation, list, s)
	switch {
	case err != nil:
		return rank, err
	case rank.coercibility == types.NoCollation:
		return rank, illegalMix(operation, list)
	case !rank.collation.Supported():
		return rank, ErrNoKernel
	}
	return rank, nil
}

func illegalMix(operation string, list []types.Type) error {
	if operation != "UNION" {
		operation = strings.ToLower(operation)
	}
	switch len(list) {
	case 2:
		return sqlerr.New(mysql.ER_CANT_AGGREGATE_2COLLATIONS, "Illegal mix of collations %s and %s for operation '%s'",
			rankOf(list[0]), rankOf(list[1]), operation)
	case 3:
		return sqlerr.New(mysql.ER_CANT_AGGREGATE_3COLLATIONS,
			"Illegal mix of collations %s, %s, %s for operation '%s'",
			rankOf(list[0]), rankOf(list[1]), rankOf(list[2]), operation)
	}
	return sqlerr.New(mysql.ER_CANT_AGGREGATE_NCOLLATIONS, "Illegal mix of collations for operation '%s'", operation)
}

// allIn returns the types of the values' texts in one collation.
func allIn(list []types.Type, c types.Collation) []types.Type {
	texts := make([]types.Type, len(list))
	for i, t := range list {
		texts[i] = textIn(t, c)
	}
	return texts
}
