package types

import (
	"bytes"
	"unicode"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"
)

// lowerCaseRules are those of utf8mb3_tolower_ci, the collation of many names in information_schema. It compares the
// code points of the lower-case letters.
type lowerCaseRules struct{ colldata.Collation }

// rulesOf returns nil for a collation that Shoal cannot compare.
func rulesOf(id int) colldata.Collation {
	const utf8mb3ToLowerCI, utf8mb3Bin = 76, 83
	if id != utf8mb3ToLowerCI {
		return colldata.Lookup(collations.ID(id))
	}
	return lowerCaseRules{colldata.Lookup(utf8mb3Bin)}
}

func (r lowerCaseRules) WeightString(dst, text []byte, codePoints int) []byte {
	return r.Collation.WeightString(dst, inLowerCase(text), codePoints)
}

func (r lowerCaseRules) Wildcard(pattern []byte, one, many, escape rune) colldata.WildcardPattern {
	return lowerCasePattern{r.Collation.Wildcard(inLowerCase(pattern), one, many, escape)}
}

type lowerCasePattern struct{ lower Pattern }

func (p lowerCasePattern) Match(text []byte) bool { return p.lower.Match(inLowerCase(text)) }

func inLowerCase(text []byte) []byte {
	return bytes.Map(Utf8mb3GeneralCI.LetterMap(unicode.LowerCase), text)
}
