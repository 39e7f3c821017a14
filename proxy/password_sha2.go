package proxy

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/wire"
)

const authPlugin = mysql.AUTH_CACHING_SHA2_PASSWORD

// knowsSHA2 checks a password by caching_sha2_password. Without a digest, the client sends the password
// itself, under TLS or RSA.
func (g *gate) knowsSHA2(c *client, hash, scramble []byte) (bool, error) {
	digest, cached := g.sha2Digests.Load(string(hash))
	if cached && answersChallenge(digest.([sha256.Size]byte), c.salt, scramble) {
		return true, c.out.TellPlugin(mysql.CACHE_SHA2_FAST_AUTH)
	}
	password, err := g.askPassword(c)
	return err == nil && g.verify(hash, password), err
}

// verify checks a password the slow way, and keeps its digest.
func (g *gate) verify(hash, password []byte) bool {
	right := accounts.VerifyPassword(hash, string(password))
	if right {
		g.sha2Digests.Store(string(hash), doubleHash(password))
	}
	return right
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
			password, err = c.out.AskPlugin(g.publicKey...)
			if err != nil {
				return nil, err
			}
		}
		password, err = rsa.DecryptOAEP(sha1.New(), nil, g.key, password, nil)
		if err != nil {
			return nil, wire.ErrMalformed
		}
		for i := range password {
			password[i] ^= c.salt[i%len(c.salt)]
		}
	}
	return bytes.TrimSuffix(password, []byte{0}), err
}
