package proxy

import (
	"context"
	"encoding/base32"
	"encoding/binary"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
)

// checkNative checks a password by mysql_native_password. The challenge is the connection's salt, unless the account's
// digest is not known yet. It is then that of the account's [accounts.NativeSeal].
func (a *authenticator) checkNative(
	ctx context.Context, c *client, user string, account *accounts.Account,
) (answer []byte, valid bool, err error) {
	digest, seal, err := a.nativeSecret(ctx, user, account)
	if err != nil {
		return nil, false, err
	}
	challenge := c.salt
	if seal != nil {
		challenge = seal.Challenge()
	}
	answer, err = c.out.SwitchPlugin(mysql.AUTH_NATIVE_PASSWORD, challenge)
	if err != nil || len(answer) == 0 {
		return answer, len(account.PasswordHash) == 0, err
	}
	if seal == nil {
		_, valid = digest.Check(challenge, answer)
		return answer, valid, nil
	}
	key, valid := seal.Open(answer)
	if valid {
		err = a.accounts.Reseal(ctx, account, key)
		if err == nil {
			a.learn(ctx, account, &accounts.Forms{Native: key.Digest()})
		}
	}
	return answer, valid, err
}

// nativeSecret returns the digest with which to check an answer, or else a seal.
func (a *authenticator) nativeSecret(
	ctx context.Context, user string, account *accounts.Account,
) (digest accounts.NativeDigest, seal accounts.NativeSeal, err error) {
	if cached, ok := a.nativeDigests.Load(string(account.PasswordHash)); ok {
		return cached.(accounts.NativeDigest), nil, nil
	}
	share, err := a.accounts.ShareWithoutForms(ctx) // for real users too, so that both take as long
	if err != nil && (account.LacksForms() || account == a.decoy) {
		return digest, nil, err
	}
	forms, err := account.Forms, nil
	if account.LacksForms() || account == a.decoy && a.decoyLacksForms(user, share) {
		seal, forms, err = a.accounts.Latest(ctx, account)
		if len(seal) == 0 {
			seal = a.decoySeal(user)
		}
	}
	if forms != nil {
		return forms.Native, nil, nil
	}
	return digest, seal, err // no answer matches the zero digest of an account without a password
}

// decoyLacksForms reports whether an unknown user is treated as an account with only a seal, whose challenge does not
// change. The same share of unknown users as of accounts is, so a challenge tells nothing. All proxies choose alike.
func (a *authenticator) decoyLacksForms(user string, share float64) bool {
	draw := a.decoyKey.Derive("kind " + user)
	return float64(binary.BigEndian.Uint32(draw[:]))/(math.MaxUint32+1) < share
}

// decoySeal returns a seal that no password opens. Its challenge stays the same for a user, as a real one's does.
func (a *authenticator) decoySeal(user string) accounts.NativeSeal {
	sum := a.decoyKey.Derive("seal " + user)
	return accounts.NativeSeal(base32.StdEncoding.EncodeToString(sum[:])[:len(a.decoy.NativeSeal)])
}
