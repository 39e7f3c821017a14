package types

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCollationNames(t *testing.T) {
	c, ok := CollationByName("UTF8_General_CI")
	assert.True(t, ok)
	assert.Equal(t, Utf8mb3GeneralCI, c)
	c, ok = DefaultCollation("gbk")
	assert.True(t, ok && !c.Supported())
	_, err := OrderKey(StringType(1, c, Implicit))
	assert.ErrorContains(t, err, "1235")
	_, ok = CollationByName("utf8mb4")
	assert.False(t, ok)
}

func TestTranscode(t *testing.T) {
	assert.Equal(t, []byte("\xe9?\x80"), Transcode([]byte("é日€"), Utf8mb4Default, Latin1SwedishCI))
	assert.Equal(t, []byte("é€"), Transcode([]byte("\xe9\x80"), Latin1SwedishCI, Utf8mb4Default))
	assert.Equal(t, []byte("é?"), Transcode([]byte("é😀"), Utf8mb4Default, Utf8mb3GeneralCI))
	assert.Equal(t, []byte("\xff"), Transcode([]byte("\xff"), Binary, Utf8mb4Default))
}

func TestKeysAgreeWithComparison(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []rune("aAb_  \t\x00éß😀")
	for _, name := range []string{
		"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin",
		"latin1_swedish_ci", "utf16_bin", "binary",
	} {
		c, _ := CollationByName(name)
		pair, collator := NewVector(StringType(4, c, Implicit), 2), NewCollator(c)
		order, _ := OrderKey(pair.Type)
		identity, _ := EqualityKey(pair.Type)
		for range 3000 {
			for i := range pair.Bytes {
				text := make([]rune, random.IntN(4))
				for n := range text {
					text[n] = alphabet[random.IntN(len(alphabet))]
				}
				pair.Bytes[i] = Transcode([]byte(string(text)), Utf8mb4Default, c)
			}
			a, b := pair.Bytes[0], pair.Bytes[1]
			want := cmp.Compare(collator.compareWeights(c.appendSortBytes(nil, a), c.appendSortBytes(nil, b)), 0)
			require.Equal(t, want, cmp.Compare(collator.Compare(a, b), 0), "%s %q", name, pair.Bytes)
			require.Equal(t, want, bytes.Compare(order(nil, pair, 0), order(nil, pair, 1)), "%s %q", name, pair.Bytes)
			require.Equal(t, want == 0, bytes.Equal(identity(nil, pair, 0), identity(nil, pair, 1)), "%s %q",
				name, pair.Bytes)
		}
	}
}
