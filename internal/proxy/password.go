package proxy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

const authPlugin = mysql.AUTH_CACHING_SHA2_PASSWORD

// gate checks passwords by the caching_sha2_password exchange. A user's first login sends the password
// itself, under TLS or RSA, to be checked against the stored hash. Later ones answer a challenge.
type gate struct {
	accounts  Accounts
	key       *rsa.PrivateKey
	publicKey []byte
	tls       *tls.Config
	// decoy is the hash that an unknown user's password is checked against, to take as long.
	decoy []byte
	// proven maps a stored hash to SHA256(SHA256(password)). A new password has a new hash.
	proven sync.Map
}

func newGate(accounts Accounts) (*gate, error) {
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
	return &gate{
		accounts: accounts, key: key,
		publicKey: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKey}),
		tls:       &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		decoy:     catalog.HashPassword(rand.Text()),
	}, nil
}

// admit returns an error unless the client knows the password of the user that it claims to be.
func (g *gate) admit(c *client, claimed wire.Credentials, host string) (err error) {
	scramble := claimed.Response
	switch {
	case claimed.Plugin == authPlugin:
	case c.out.Has(mysql.CLIENT_PLUGIN_AUTH):
		if scramble, err = c.out.SwitchPlugin(authPlugin, c.salt); err != nil {
			return err
		}
	case len(scramble) > 0:
		return sqlerr.New(mysql.ER_NOT_SUPPORTED_AUTH_MODE,
			"Client does not support authentication protocol requested by server; consider upgrading MySQL client")
	}
	usedPassword := "YES"
	if len(scramble) == 0 || string(scramble) == "\x00" {
		scramble, usedPassword = nil, "NO"
	}
	if known, err := g.knowsPassword(c, claimed.User, scramble); err != nil || known {
		return err
	}
	return sqlerr.New(mysql.ER_ACCESS_DENIED_ERROR, "Access denied for user '%s'@'%s' (using password: %s)", claimed.User, host, usedPassword)
}

// knowsPassword takes an empty scramble for an empty password.
func (g *gate) knowsPassword(c *client, user string, scramble []byte) (bool, error) {
	hash, exists := g.accounts.PasswordHash(user)
	if !exists {
		hash = g.decoy
	}
	var password []byte
	digest, cached := g.proven.Load(string(hash))
	switch {
	case len(scramble) == 0:
		if cached && digest == doubleHash(nil) {
			return true, nil
		}
	case cached && answersChallenge(digest.([sha256.Size]byte), c.salt, scramble):
		return true, c.out.TellPlugin(mysql.CACHE_SHA2_FAST_AUTH)
	default:
		var err error
		if password, err = g.askPassword(c); err != nil {
			return false, err
		}
	}
	if !catalog.VerifyPassword(hash, string(password)) || !exists {
		return false, nil
	}
	g.proven.Store(string(hash), doubleHash(password))
	return true, nil
}

func doubleHash(password []byte) [sha256.Size]byte {
	once := sha256.Sum256(password)
	return sha256.Sum256(once[:])
}

// answersChallenge reports whether scramble is SHA256(password) XOR SHA256(digest, salt).
func answersChallenge(digest [sha256.Size]byte, salt, scramble []byte) bool {
	once := sha256.Sum256(append(digest[:], salt...))
	subtle.XORBytes(once[:], once[:], scramble)
	twice := sha256.Sum256(once[:])
	return subtle.ConstantTimeCompare(twice[:], digest[:]) == 1
}

func (g *gate) askPassword(c *client) ([]byte, error) {
	const wantsPublicKey = "\x02"
	password, err := c.out.AskPlugin(mysql.CACHE_SHA2_FULL_AUTH)
	if c.secure == nil && err == nil {
		if string(password) == wantsPublicKey {
			if password, err = c.out.AskPlugin(g.publicKey...); err != nil {
				return nil, err
			}
		}
		if password, err = rsa.DecryptOAEP(sha1.New(), nil, g.key, password, nil); err != nil {
			return nil, wire.ErrMalformed
		}
		for i := range password {
			password[i] ^= c.salt[i%len(c.salt)]
		}
	}
	return bytes.TrimSuffix(password, []byte{0}), err
}
