package accounts

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
)

// nativePrefix begins the stored hash of a password that is known only by its [NativeDigest]. The slow hash of that
// digest follows, since the digest itself has no salt.
const nativePrefix = "native "

// ParseNativeHash reads a hash of mysql_native_password, as MySQL stores it.
func ParseNativeHash(hash string) (digest NativeDigest, ok bool) {
	digits, marked := strings.CutPrefix(hash, "*")
	raw, err := hex.DecodeString(digits)
	if !marked || err != nil || len(raw) != len(digest) {
		return digest, false
	}
	return NativeDigest(raw), true
}

// Hash returns the digest as MySQL stores it.
func (d NativeDigest) Hash() string { return fmt.Sprintf("*%X", d[:]) }

// SetNativeDigest replaces the password by one that is known only by its digest.
func (a *Account) SetNativeDigest(digest NativeDigest) {
	a.PasswordHash = append([]byte(nativePrefix), HashPassword(digest.Hash())...)
	a.NativeSeal, a.Forms = NativeSeal{}, &Forms{Native: digest}
}

// HasNativeHash reports whether the password was given as a hash of mysql_native_password.
func (a *Account) HasNativeHash() bool { return bytes.HasPrefix(a.PasswordHash, []byte(nativePrefix)) }
