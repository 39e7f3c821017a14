package fulltext

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/types"
)

// texts is a table of lower-case words.
type texts []string

func (rows texts) Count(words []string) (int64, []int64, error) {
	counts := make([]int64, len(words))
	for i, word := range words {
		for _, row := range rows {
			if strings.Contains(" "+row+" ", " "+word+" ") {
				counts[i]++
			}
		}
	}
	return int64(len(rows)), counts, nil
}

func (rows texts) EachWithPrefix(_ string, text func(string)) error {
	for _, row := range rows {
		text(row)
	}
	return nil
}

var (
	recipes = texts{"plum jam", "plum plum tart", "pear tart", "leek soup"}
	index   = Index{Collation: types.Utf8mb4Default}
)

func TestRankWeighsWordsByTheirRarity(t *testing.T) {
	inHalf := math.Pow(math.Log10(2), 2)
	for against, want := range map[string]float64{
		"PLUM tart":         2*inHalf + inHalf,
		"+plu* -jam":        2 * inHalf,
		`>tart "plum pear"`: 1 + inHalf,
		"+(<plum leek)":     2*inHalf - 1,
	} {
		search := Parse(index, against, true)
		require.NoError(t, search.Weigh(recipes))
		require.InDelta(t, want, search.NewRanker().Rank(recipes[1]), 1e-6, against)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`+(a "b c"@2) ~d* )(("`, true, uint8(0))
	f.Add(`"a b`, false, uint8(2))
	f.Fuzz(func(t *testing.T, against string, boolean bool, ngram uint8) {
		search := Parse(Index{Collation: types.Utf8mb4Default, Ngram: int(ngram % 4)}, against, boolean)
		require.NoError(t, search.Weigh(recipes))
		require.False(t, math.IsNaN(float64(search.NewRanker().Rank(recipes[1]))))
	})
}
