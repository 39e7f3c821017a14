package proxy

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
)

// knowsNative checks a password by mysql_native_password. Without a digest, the client must answer the
// challenge of the account's seal.
func (g *gate) knowsNative(
	ctx context.Context, c *client, user string, account *accounts.Account,
) (answer []byte, knows bool, err error) {
	hash := string(account.PasswordHash)
	digest, cached := g.nativeDigests.Load(hash)
	challenge, seal := c.salt, accounts.NativeSeal(nil)
	if !cached && hash != "" {
		seal, err = g.accounts.NativeSeal(ctx, account)
		if err != nil {
			return nil, false, err
		} else if len(seal) == 0 {
			seal = g.decoySeal(user)
		}
		challenge = seal.Challenge()
	}
	answer, err = c.out.SwitchPlugin(mysql.AUTH_NATIVE_PASSWORD, challenge)
	if err != nil || hash == "" || len(answer) == 0 {
		return answer, hash == "" && len(answer) == 0, err
	} else if cached {
		_, knows = digest.(accounts.NativeDigest).Check(challenge, answer)
		return answer, knows, nil
	}
	key, knows := seal.Open(answer)
	if knows {
		err = g.accounts.Reseal(ctx, account, key)
		if err == nil {
			g.nativeDigests.Store(hash, key.Digest())
		}
	}
	return answer, knows, err
}

// decoySeal has a challenge that stays the same for a user, as a real one does.
func (g *gate) decoySeal(user string) accounts.NativeSeal {
	sum := sha256.Sum256(slices.Concat(g.decoy.PasswordHash, []byte(user)))
	return accounts.NativeSeal(base32.StdEncoding.EncodeToString(sum[:])[:len(g.decoy.NativeSeal)])
}
