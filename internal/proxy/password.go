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
	"github.com/go-mysql-org/go-mysql/server"

	"github.com/shoal-sql/shoal/internal/catalog"
)

const authPlugin = mysql.AUTH_CACHING_SHA2_PASSWORD

// gate checks passwords by the caching_sha2_password exchange. A user's first login sends the password
// itself, under TLS or RSA, to be checked against the stored hash. Later ones answer a challenge.
type gate struct {
	version   string
	accounts  Accounts
	key       *rsa.PrivateKey
	publicKey []byte
	tls       *tls.Config
	// decoy is the hash that an unknown user's password is checked against, to take as long.
	decoy []byte
	// proven maps a stored hash to SHA256(SHA256(password)). A new password has a new hash.
	proven sync.Map
}

func newGate(version string, accounts Accounts) (*gate, error) {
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
		version: version, accounts: accounts, key: key,
		publicKey: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKey}),
		tls:       &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		decoy:     catalog.HashPassword(rand.Text()),
	}, nil
}

// admit reports whether the client knows its user's password. An empty scramble is an empty password.
func (g *gate) admit(conn *server.Conn, salt, scramble []byte) (bool, error) {
	hash, exists := g.accounts.PasswordHash(conn.GetUser())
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
	case cached && answersChallenge(digest.([sha256.Size]byte), salt, scramble):
		return true, writeMoreData(conn, mysql.CACHE_SHA2_FAST_AUTH)
	default:
		var err error
		if password, err = g.askPassword(conn, salt); err != nil {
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

func (g *gate) askPassword(conn *server.Conn, salt []byte) ([]byte, error) {
	const wantsPublicKey = "\x02"
	ask := func(data ...byte) ([]byte, error) {
		if err := writeMoreData(conn, data...); err != nil {
			return nil, err
		}
		return conn.ReadPacket()
	}
	password, err := ask(mysql.CACHE_SHA2_FULL_AUTH)
	if _, secure := conn.Conn.Conn.(*tls.Conn); !secure && err == nil {
		if string(password) == wantsPublicKey {
			if password, err = ask(g.publicKey...); err != nil {
				return nil, err
			}
		}
		if password, err = rsa.DecryptOAEP(sha1.New(), nil, g.key, password, nil); err != nil {
			return nil, mysql.NewDefaultError(mysql.ER_HANDSHAKE_ERROR)
		}
		for i := range password {
			password[i] ^= salt[i%len(salt)]
		}
	}
	return bytes.TrimSuffix(password, []byte{0}), err
}

func writeMoreData(conn *server.Conn, data ...byte) error {
	return conn.WritePacket(append([]byte{0, 0, 0, 0, mysql.MORE_DATE_HEADER}, data...))
}
