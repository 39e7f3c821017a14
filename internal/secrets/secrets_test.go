package secrets

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASealedValueOpensOnlyWithItsKeyAndPurpose(t *testing.T) {
	key := NewKey()
	sealed := key.Seal("node", "hush")
	assert.True(t, IsSealed(sealed))
	assert.NotEqual(t, sealed, key.Seal("node", "hush"))
	value, err := key.Open("node", sealed)
	require.NoError(t, err)
	assert.Equal(t, "hush", value)

	_, err = key.Open("gossip", sealed)
	assert.ErrorIs(t, err, ErrWrongKey)
	_, err = NewKey().Open("node", sealed)
	assert.ErrorIs(t, err, ErrWrongKey)
	for _, damaged := range []string{sealed[:len(sealed)-4], sealedPrefix, sealedPrefix + "!"} {
		_, err = key.Open("node", damaged)
		assert.ErrorIs(t, err, ErrWrongKey)
	}
}

func TestWhatWasStoredStillOpens(t *testing.T) {
	key := KeyFromPassword("password", "salt")
	assert.Equal(t, "0394a2ede332c9a13eb82e9b24631604c31df978b4e2f0fbd2c549944f9d79a5", fmt.Sprintf("%x", key))
	for _, stored := range []string{"hush", "$aes-256-gcm$g6pZos1T6KlPpt5PHThoMH9xVhOnGYQWsjpwnEyDTFw="} {
		value, err := key.Open("node", stored)
		require.NoError(t, err)
		assert.Equal(t, "hush", value)
	}
}

func TestANewPasswordHasEveryClassOfCharacter(t *testing.T) {
	assert.Regexp(t, `^([A-Z][0-9][a-z][!#&*+=~-]){16}$`, NewPassword())
	assert.NotEqual(t, NewPassword(), NewPassword())
}
