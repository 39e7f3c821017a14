package types

import (
	"slices"
	"strings"
	"unicode"
)

// MySQL's collations know the letters of an older Unicode than Go does. These are the ranges in
// which they leave Go's letters unchanged.
var (
	caselessInUnicode9 = [][2]rune{
		{0x0282, 0x0282}, {0x10D0, 0x10FF}, {0x1C90, 0x1CBF}, {0x1D8E, 0x1D8E}, {0x2C2F, 0x2C2F}, {0x2C5F, 0x2C5F},
		{0xA794, 0xA794}, {0xA7B8, 0xA7F6}, {0x10570, 0x105BC}, {0x16E40, 0x16E7F},
	}
	caselessInUnicode3 = [][2]rune{
		{0x0180, 0x0180}, {0x019A, 0x019A}, {0x019E, 0x019E}, {0x0220, 0x0220}, {0x023A, 0x0252}, {0x025C, 0x025C},
		{0x0261, 0x0261}, {0x0265, 0x0266}, {0x026A, 0x026C}, {0x0271, 0x0271}, {0x027D, 0x027D}, {0x0282, 0x0282},
		{0x0287, 0x0287}, {0x0289, 0x0289}, {0x028C, 0x028C}, {0x029D, 0x029E}, {0x0370, 0x037F}, {0x03CF, 0x03CF},
		{0x03D7, 0x03D9}, {0x03F3, 0x03FF}, {0x048A, 0x048B}, {0x04C0, 0x04C0}, {0x04C5, 0x04C6},
		{0x04C9, 0x04CA}, {0x04CD, 0x04CF}, {0x04F6, 0x04F7}, {0x04FA, 0x052F}, {0x10A0, 0x1D8E}, {0x1E9E, 0x1E9E},
		{0x1EFA, 0x1EFF}, {0x2132, 0x214E}, {0x2183, 0x2184}, {0x2C00, 0xABBF}, {0x10000, unicode.MaxRune},
	}
)

// LetterMap returns how the collation changes the case of a letter, or nil if Shoal does not know.
func (c Collation) LetterMap(to int) func(rune) rune {
	within := func(ranges [][2]rune, r rune) bool {
		return slices.ContainsFunc(ranges, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
	}
	_, family, _ := strings.Cut(c.Name(), "_")
	switch {
	case !c.IsUTF8():
	case strings.HasPrefix(family, "0900_"):
		return func(r rune) rune {
			if within(caselessInUnicode9, r) {
				return r
			}
			return unicode.To(to, r)
		}
	case family == "general_ci", family == "unicode_ci", family == "bin", family == "tolower_ci":
		return func(r rune) rune {
			if r == 'ϲ' && to == unicode.UpperCase {
				return 'Σ' // the lunate sigma had no capital of its own yet
			}
			if within(caselessInUnicode3, r) {
				return r
			}
			return unicode.To(to, r)
		}
	}
	return nil
}
