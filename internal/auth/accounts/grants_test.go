package accounts

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDatabasesFitThePatternsOfGrants(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		fits          bool
	}{
		{"shop", "shop", true}, {"shop", "Shop", false}, {"shop", "shops", false}, {"%", "a", true},
		{"a%c", "abbc", true}, {"a%c", "acb", false}, {"a_c", "abc", true}, {"a_c", "aéc", false},
		{`a\_c`, "a_c", true}, {`a\_c`, "abc", false}, {`a\_c`, `a\_c`, false}, {`a\%`, "ab", false},
	} {
		require.Equal(t, c.fits, fitsGrant(c.pattern, c.name), "%s and %s", c.pattern, c.name)
	}
}
