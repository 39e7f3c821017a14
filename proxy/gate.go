package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// gate decides who gets in. An account's first login on a proxy is checked against what the catalog
// stores, which is slow on purpose, and reveals a digest with which later ones are checked quickly.
type gate struct {
	accounts   *accounts.Store
	member     *cluster.Member
	requireTLS bool
	key        *rsa.PrivateKey
	publicKey  []byte
	tls        *tls.Config
	// decoy stands in for an unknown user, so that the login looks the same and takes as long.
	decoy *accounts.Account
	// These map a stored password hash to each plugin's digest. A new password has a new hash.
	sha2Digests, nativeDigests sync.Map
}

func newGate(shared *services.Services) (*gate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, fmt.Errorf("generating a key: %w", err)
	}
	publicKey, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("encoding the public key: %w", err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Shoal generated certificate"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, fmt.Errorf("generating a certificate: %w", err)
	}
	decoy := &accounts.Account{}
	decoy.SetPassword(rand.Text())
	return &gate{
		accounts: shared.Accounts, member: shared.Member, key: key,
		publicKey: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKey}),
		tls:       &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		decoy:     decoy,
	}, nil
}

// admit returns the account of a client that knows its password and may use it.
func (g *gate) admit(ctx context.Context, c *client, claimed wire.Credentials, host string) (*accounts.Account, error) {
	if g.requireTLS && c.secure == nil {
		const secureTransportRequired = 3159
		return nil, sqlerr.New(secureTransportRequired,
			"Connections using insecure transport are prohibited while --require-tls is set.")
	}
	address, _ := netip.ParseAddr(host)
	account := cmp.Or(g.accounts.Current().Match(claimed.User, address), g.decoy)
	answer, knows, err := g.authenticate(ctx, c, claimed, account)
	switch usedPassword := map[bool]string{true: "YES", false: "NO"}[len(answer) > 0]; {
	case err != nil:
		return nil, err
	case !knows || account == g.decoy || account.RequiresTLS && c.secure == nil:
		return nil, sqlerr.New(mysql.ER_ACCESS_DENIED_ERROR, "Access denied for user '%s'@'%s' (using password: %s)",
			claimed.User, host, usedPassword)
	case account.Locked:
		const accountLocked = 3118
		return nil, sqlerr.New(accountLocked, "Access denied for user '%s'@'%s'. Account is locked.",
			claimed.User, host)
	}
	return account, nil
}

// authenticate speaks the plugin that the client began with, if it is one of the two.
func (g *gate) authenticate(
	ctx context.Context, c *client, claimed wire.Credentials, account *accounts.Account,
) (answer []byte, knows bool, err error) {
	answer = claimed.Response
	canSwitch := c.out.Has(mysql.CLIENT_PLUGIN_AUTH)
	switch {
	case claimed.Plugin == authPlugin:
	case canSwitch && claimed.Plugin == mysql.AUTH_NATIVE_PASSWORD:
		return g.knowsNative(ctx, c, claimed.User, account)
	case canSwitch:
		answer, err = c.out.SwitchPlugin(authPlugin, c.salt)
		if err != nil {
			return nil, false, err
		}
	case len(answer) > 0:
		return nil, false, sqlerr.New(mysql.ER_NOT_SUPPORTED_AUTH_MODE,
			"Client does not support authentication protocol requested by server; consider upgrading MySQL client")
	}
	if len(answer) == 0 || string(answer) == "\x00" {
		return nil, len(account.PasswordHash) == 0, nil
	}
	knows, err = g.knowsSHA2(c, account.PasswordHash, answer)
	return answer, knows, err
}
