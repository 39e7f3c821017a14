package accounts

import (
	"crypto/sha1"
	"crypto/subtle"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHosts(t *testing.T) {
	for _, c := range []struct {
		host, client string
		want         bool
	}{
		{"%", "10.1.2.3", true}, {"10.1.%", "10.1.2.3", true}, {"10.1.%", "10.11.2.3", false}, {
			"10.1.2._", "10.1.2.34", false,
		},
		{"10.1.2.3", "10.1.2.3", true}, {"10.1.2.3", "10.1.2.30", false}, {"localhost", "::1", true}, {
			"localhost", "10.1.2.3", false,
		},
		{"10.1.0.0/16", "10.1.2.3", true}, {"10.1.0.0/255.255.0.0", "10.2.2.3", false}, {
			"10.1.0.0/255.255.0.0", "10.1.2.3", true,
		},
		{"10.0.0.0/255.0.255.0", "10.0.0.1", false}, {"%.example.com", "10.1.2.3", false}, {"(", "10.1.2.3", false},
	} {
		assert.Equal(t, c.want, admits(c.host, netip.MustParseAddr(c.client)), c)
	}
	ranked := []string{"10.1.2.3", "10.1.0.0/16", "10.0.0.0/8", "10.1.%", "10.%", "%.3", "%"}
	for i := range len(ranked) - 1 {
		assert.Greater(t, Specificity(ranked[i]), Specificity(ranked[i+1]), ranked[i])
	}
	assert.True(t, MatchesPattern(`a\_b%`, "a_b1"))
	assert.False(t, MatchesPattern(`a\_b%`, "axb1"))
}

func TestASealOpensOnlyForTheAnswerToItsChallenge(t *testing.T) {
	answer := func(password string, challenge []byte) []byte {
		once := sha1.Sum([]byte(password))
		twice := sha1.Sum(once[:])
		mask := sha1.Sum(append(challenge, twice[:]...))
		subtle.XORBytes(once[:], once[:], mask[:])
		return once[:]
	}
	seal := SealPassword("secret")
	overheard := answer("secret", seal.Challenge())
	key, ok := seal.Open(overheard)
	assert.True(t, ok)
	digest := key.Digest()
	assert.NotContains(t, string(seal), string(digest[:]))
	for _, wrong := range [][]byte{answer("Secret", seal.Challenge()), nil, overheard[:19]} {
		_, ok = seal.Open(wrong)
		assert.False(t, ok)
	}
	_, ok = key.Seal().Open(overheard)
	assert.False(t, ok)
}
