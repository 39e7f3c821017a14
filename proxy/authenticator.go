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
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// authenticator checks logins. An account's first login on a proxy is checked against the stored password hash, which
// is slow on purpose. That login reveals a digest of the password, against which later logins are checked quickly.
type authenticator struct {
	accounts   *accounts.Store
	member     *cluster.Member
	requireTLS bool
	key        *rsa.PrivateKey
	publicKey  []byte
	tls        *tls.Config
	// decoy stands in for an unknown user, so that the login looks the same and takes as long.
	decoy *accounts.Account
	// decoyKey is the same on all proxies, so that they treat an unknown user alike.
	decoyKey secrets.Key
	// These map a stored password hash to each plugin's digest. A new password has a new hash.
	sha2Digests, nativeDigests sync.Map
}

func newAuthenticator(shared *services.Services, clusterKey secrets.Key) (*authenticator, error) {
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
	return &authenticator{
		accounts: shared.Accounts, member: shared.Member, key: key,
		publicKey: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKey}),
		tls:       &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		decoy:     decoy, decoyKey: clusterKey.Derive("decoy"),
	}, nil
}

// authenticate returns the account of a client that knows its password and may use it.
func (a *authenticator) authenticate(
	ctx context.Context, c *client, credentials wire.Credentials, host string,
) (*accounts.Account, error) {
	if a.requireTLS && c.tls == nil {
		const secureTransportRequired = 3159
		return nil, sqlerr.New(secureTransportRequired,
			"Connections using insecure transport are prohibited while --require-tls is set.")
	}
	address, _ := netip.ParseAddr(host)
	account := cmp.Or(a.accounts.Current().Match(credentials.User, address), a.decoy)
	answer, valid, err := a.checkPassword(ctx, c, credentials, account)
	usedPassword := "NO"
	if len(answer) > 0 {
		usedPassword = "YES"
	}
	switch {
	case err != nil:
		return nil, err
	case !valid || account == a.decoy || account.RequiresTLS && c.tls == nil:
		return nil, sqlerr.New(mysql.ER_ACCESS_DENIED_ERROR, "Access denied for user '%s'@'%s' (using password: %s)",
			credentials.User, host, usedPassword)
	case account.Locked:
		const accountLocked = 3118
		return nil, sqlerr.New(accountLocked, "Access denied for user '%s'@'%s'. Account is locked.",
			credentials.User, host)
	case account.Expired:
		return nil, sqlerr.New(mysql.ER_MUST_CHANGE_PASSWORD_LOGIN,
			"Your password has expired. To log in you must have an administrator change it.")
	}
	return account, nil
}

// checkPassword uses mysql_native_password if the client began with that, and otherwise caching_sha2_password.
// answer is empty if the client gave no password.
func (a *authenticator) checkPassword(
	ctx context.Context, c *client, credentials wire.Credentials, account *accounts.Account,
) (answer []byte, valid bool, err error) {
	answer = credentials.Response
	canSwitch := c.out.Has(mysql.CLIENT_PLUGIN_AUTH)
	switch {
	case credentials.Plugin == authPlugin:
	case canSwitch && credentials.Plugin == mysql.AUTH_NATIVE_PASSWORD:
		return a.checkNative(ctx, c, credentials.User, account)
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
	valid, err = a.checkSHA2(ctx, c, account, answer)
	return answer, valid, err
}

// learn keeps the forms of a password that a login has revealed. The login succeeds even if they cannot be stored.
func (a *authenticator) learn(ctx context.Context, account *accounts.Account, forms *accounts.Forms) {
	a.nativeDigests.Store(string(account.PasswordHash), forms.Native)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = a.accounts.Learn(ctx, account, forms)
}
