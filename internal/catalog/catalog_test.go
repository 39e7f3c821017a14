package catalog

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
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
	assert.True(t, VerifyPassword([]byte("pbkdf2-sha256 1000 000102030405060708090a0b0c0d0e0f 4efb2bbb6d2eb58ea8deaed54417ae2fd87fd50a8a8568709363da60d4560606"), "secret"))
}

func TestAChangeWaitsForWritersOfItsTableOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gates
		name := schema.Name{Database: "d", Table: "t"}
		leave, err := g.enter(t.Context(), name, 1)
		require.NoError(t, err)
		reopen, err := g.enter(t.Context(), schema.Name{Database: "d", Table: "other"}, everyone)
		require.NoError(t, err)
		reopen()

		killed, kill := context.WithCancel(t.Context())
		outcomes := make(chan error, 2)
		for _, ctx := range []context.Context{killed, t.Context()} {
			go func() {
				reopen, err := g.enter(ctx, name, everyone)
				if err == nil {
					reopen()
				}
				outcomes <- err
			}()
		}
		synctest.Wait()
		assert.Empty(t, outcomes)
		kill()
		require.ErrorIs(t, <-outcomes, context.Canceled)
		leave()
		require.NoError(t, <-outcomes)
		assert.Empty(t, g.inUse)
	})
}
