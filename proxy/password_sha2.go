package proxy

import (
	"bytes"
	"context"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/wire"
)

const authPlugin = mysql.AUTH_CACHING_SHA2_PASSWORD

// checkSHA2 checks a password by caching_sha2_password. Unless a cached digest matches, the client must send
// the password itself, under TLS or RSA.
func (a *authenticator) checkSHA2(
	ctx context.Context, c *client, account *accounts.Account, scramble []byte,
) (bool, error) {
	digest, cached := a.sha2Digests.Load(string(account.PasswordHash))
	if cached && answersChallenge(digest.([sha256.Size]byte), c.salt, scramble) {
		return true, c.out.TellPlugin(mysql.CACHE_SHA2_FAST_AUTH)
	}
	password, err := a.askPassword(c)
	return err == nil && a.checkStoredHash(ctx, account, password), err
}

// checkStoredHash checks a password against its slow hash, and caches the digest of a right one.
func (a *authenticator) checkStoredHash(ctx context.Context, account *accounts.Account, password []byte) bool {
	if !accounts.VerifyPassword(account.PasswordHash, string(password)) {
		return false
	}
	_, known := a.sha2Digests.Swap(string(account.PasswordHash), doubleHash(password))
	if !known && len(password) > 0 && (account.Forms == nil || account.Forms.SHA2 == "") {
		a.learn(ctx, account, accounts.FormsOf(string(password)))
	}
	return true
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

func (a *authenticator) askPassword(c *client) ([]byte, error) {
	const wantsPublicKey = "\x02"
	password, err := c.out.AskPlugin(mysql.CACHE_SHA2_FULL_AUTH)
	if c.tls == nil && err == nil {
		if string(password) == wantsPublicKey {
			password, err = c.out.AskPlugin(a.publicKey...)
			if err != nil {
				return nil, err
			}
		}
		password, err = rsa.DecryptOAEP(sha1.New(), nil, a.key, password, nil)
		if err != nil {
			return nil, wire.ErrMalformed
		}
		for i := range password {
			password[i] ^= c.salt[i%len(c.salt)]
		}
	}
	return bytes.TrimSuffix(password, []byte{0}), err
}
