package proxy

import (
	"crypto/rand"
	"errors"
	"net"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

var testAuthenticator = sync.OnceValues(func() (*authenticator, error) { return newAuthenticator(new(services.Services), secrets.NewKey()) })

// logInWith plays a client's side of caching_sha2_password without TLS. It reports whether the password was accepted,
// and whether the server asked for the password itself.
func logInWith(t *testing.T, account *accounts.Account, password string) (valid, asked bool) {
	t.Helper()
	a, err := testAuthenticator()
	require.NoError(t, err)
	ours, theirs := net.Pipe()
	c := &client{out: wire.NewClient(ours, maxLoginPacket), handshake: handshake{salt: []byte(rand.Text()[:saltSize])}}
	var peer sync.WaitGroup
	peer.Go(func() {
		conn := wire.NewConn(theirs, 1024, maxLoginPacket)
		packet, err := conn.ReadPacket()
		asked = err == nil && packet[1] == mysql.CACHE_SHA2_FULL_AUTH
		if asked {
			encrypted, err := mysql.EncryptPassword(password, c.salt, &a.key.PublicKey)
			assert.NoError(t, errors.Join(err, conn.WritePacket(encrypted), conn.Flush()))
		}
	})
	credentials := wire.Credentials{Plugin: authPlugin, Response: mysql.CalcCachingSha2Password(c.salt, []byte(password))}
	_, valid, err = a.checkPassword(t.Context(), c, credentials, account)
	require.NoError(t, errors.Join(err, c.out.Flush(), ours.Close()))
	peer.Wait()
	return valid, asked
}

func TestOnlyTheFirstLoginSendsThePassword(t *testing.T) {
	account := new(accounts.Account)
	account.SetPassword("right")
	for i, step := range []struct {
		password     string
		valid, asked bool
	}{
		{"wrong", false, true},
		{"right", true, true},
		{"right", true, false},
		{"wrong", false, true},
		{"", false, false},
	} {
		valid, asked := logInWith(t, account, step.password)
		assert.Equal(t, []bool{step.valid, step.asked}, []bool{valid, asked}, "login %d", i)
	}
	account.SetPassword("new")
	valid, _ := logInWith(t, account, "right")
	assert.False(t, valid, "the old password's digest is still cached")
}

func TestAnAccountWithoutAPasswordTakesNoOther(t *testing.T) {
	valid, _ := logInWith(t, new(accounts.Account), "")
	assert.True(t, valid)
	valid, _ = logInWith(t, new(accounts.Account), "some")
	assert.False(t, valid)
}

func TestAnUnknownUserAlwaysGetsTheSameChallenge(t *testing.T) {
	a, err := testAuthenticator()
	require.NoError(t, err)
	assert.Equal(t, a.decoySeal("ann").Challenge(), a.decoySeal("ann").Challenge())
	assert.NotEqual(t, a.decoySeal("ann").Challenge(), a.decoySeal("bob").Challenge())
}

func TestRequiredTLSIsCheckedBeforeThePassword(t *testing.T) {
	_, err := (&authenticator{requireTLS: true}).authenticate(t.Context(), new(client), wire.Credentials{}, "127.0.0.1")
	assert.True(t, sqlerr.Is(err, 3159), err)
}
