package accounts

import (
	"crypto/sha1"
	"crypto/subtle"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/secrets"
)

func TestHosts(t *testing.T) {
	for _, c := range []struct {
		host, client string
		want         bool
	}{
		{"%", "10.1.2.3", true},
		{"10.1.%", "10.1.2.3", true},
		{"10.1.%", "10.11.2.3", false},
		{"10.1.2._", "10.1.2.34", false},
		{"10.1.2.3", "10.1.2.3", true},
		{"10.1.2.3", "10.1.2.30", false},
		{"localhost", "::1", true},
		{"localhost", "10.1.2.3", false},
		{"10.1.0.0/16", "10.1.2.3", true},
		{"10.1.0.0/255.255.0.0", "10.2.2.3", false},
		{"10.1.0.0/255.255.0.0", "10.1.2.3", true},
		{"10.0.0.0/255.0.255.0", "10.0.0.1", false},
		{"%.example.com", "10.1.2.3", false},
		{"(", "10.1.2.3", false},
	} {
		assert.Equal(t, c.want, admits(c.host, netip.MustParseAddr(c.client)), c)
	}
	ranked := []string{"10.1.2.3", "10.1.0.0/16", "10.0.0.0/8", "10.1.%", "10.%", "%.3", "%"}
	for i := range len(ranked) - 1 {
		assert.Greater(t, specificity(ranked[i]), specificity(ranked[i+1]), ranked[i])
	}
	assert.True(t, matchesPattern(`a\_b%`, "a_b1"))
	assert.False(t, matchesPattern(`a\_b%`, "axb1"))
}

func TestAClientGetsTheAccountWithTheMostSpecificHost(t *testing.T) {
	var list []*Account
	for _, host := range []string{"%", "10.%", "10.1.2.3", "10.1.0.0/16", "localhost"} {
		list = append(list, &Account{Name: Name{"ann", host}})
	}
	set := NewSet(append(list, &Account{Name: Name{"bob", "10.%"}}))
	for client, host := range map[string]string{
		"10.1.2.3":        "10.1.2.3",
		"::ffff:10.1.2.3": "10.1.2.3",
		"10.1.9.9":        "10.1.0.0/16",
		"10.9.9.9":        "10.%",
		"127.0.0.1":       "localhost",
		"192.0.2.1":       "%",
	} {
		assert.Equal(t, Name{"ann", host}, set.Match("ann", netip.MustParseAddr(client)).Name, client)
	}
	assert.Nil(t, set.Match("bob", netip.MustParseAddr("192.0.2.1")))
	assert.Nil(t, set.Match("Ann", netip.MustParseAddr("10.1.2.3")))
	assert.Nil(t, set.Named(Name{"bob", "%"}))
}

func TestAShadowKeepsItsName(t *testing.T) {
	assert.Equal(t, "shoal_d7c42be18def31008c3d7a58", Name{"me", "%"}.Shadow())
	assert.NotEqual(t, Name{"ab", "c"}.Shadow(), Name{"a", "bc"}.Shadow())
}

func TestANewClusterNeedsAPassword(t *testing.T) {
	_, err := CreateAdministrator(secrets.NewKey(), "", false)
	assert.ErrorIs(t, err, ErrNoRootPassword)
	statements, err := CreateAdministrator(secrets.NewKey(), "", true)
	assert.NoError(t, err)
	assert.Equal(t, []string{
		"REPLACE INTO shoal.catalog_accounts VALUES (_utf8mb4 X'726F6F74', _utf8mb4 X'25', X'', X'', X'', false, false)",
	}, statements)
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
