package accounts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPasswords(t *testing.T) {
	hash := HashPassword("secret")
	assert.True(t, VerifyPassword(hash, "secret"))
	assert.False(t, VerifyPassword(hash, "Secret"))
	assert.False(t, VerifyPassword(hash, ""))
	assert.NotEqual(t, hash, HashPassword("secret"))
	assert.True(t, VerifyPassword(HashPassword(""), ""))
	assert.False(t, VerifyPassword(HashPassword(""), "secret"))
	assert.False(t, VerifyPassword([]byte("secret"), "secret"))
}

func TestAStoredPasswordHashStaysValid(t *testing.T) {
	const stored = "pbkdf2-sha256 1000 000102030405060708090a0b0c0d0e0f " +
		"4efb2bbb6d2eb58ea8deaed54417ae2fd87fd50a8a8568709363da60d4560606"
	assert.True(t, VerifyPassword([]byte(stored), "secret"))
}

func TestALongPasswordIsNeverHashedAsSHA2(t *testing.T) {
	longest := strings.Repeat("x", maxSHA2Password)
	hash := []byte(FormsOf(longest).SHA2)
	assert.True(t, VerifyPassword(hash, longest))
	assert.False(t, VerifyPassword(hash, strings.Repeat("x", 1<<20)))
	assert.Empty(t, FormsOf(longest+"x").SHA2)
}
