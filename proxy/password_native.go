package proxy

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
)

// checkNative checks a password by mysql_native_password. If no digest is cached yet, the client gets the
// challenge of the account's [accounts.NativeSeal] instead of the connection's salt.
func (a *authenticator) checkNative(
	ctx context.Context, c *client, user string, account *accounts.Account,
) (answer []byte, valid bool, err error) {
	hash := string(account.PasswordHash)
	digest, cached := a.nativeDigests.Load(hash)
	challenge, seal := c.salt, accounts.NativeSeal(nil)
	if !cached && hash != "" {
		seal, err = a.accounts.NativeSeal(ctx, account)
		if err != nil {
			return nil, false, err
		}
		if len(seal) == 0 {
			seal = a.decoySeal(user)
		}
		challenge = seal.Challenge()
	}
	answer, err = c.out.SwitchPlugin(mysql.AUTH_NATIVE_PASSWORD, challenge)
	if err != nil || hash == "" || len(answer) == 0 {
		return answer, hash == "" && len(answer) == 0, err
	}
	if cached {
		_, valid = digest.(accounts.NativeDigest).Check(challenge, answer)
		return answer, valid, nil
	}
	key, valid := seal.Open(answer)
	if valid {
		err = a.accounts.Reseal(ctx, account, key)
		if err == nil {
			a.nativeDigests.Store(hash, key.Digest())
		}
	}
	return answer, valid, err
}

// decoySeal returns a seal that no password opens. Its challenge stays the same for a user, as a real one's does, so
// that a client cannot tell which accounts exist.
func (a *authenticator) decoySeal(user string) accounts.NativeSeal {
	sum := sha256.Sum256(slices.Concat(a.decoy.PasswordHash, []byte(user)))
	return accounts.NativeSeal(base32.StdEncoding.EncodeToString(sum[:])[:len(a.decoy.NativeSeal)])
}
