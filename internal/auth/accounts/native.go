package accounts

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
)

// A server checks an answer of mysql_native_password with the digest SHA1(SHA1(password)). That has no salt, so Shoal
// does not store it in the clear. It stores a challenge, and the digest encrypted with a slow hash of the right answer
// to that challenge: a seal. A client that gives the right answer decrypts the seal, and its answer reveals enough to
// make a seal with a new challenge for the next login. A seal is used only while an account has no [Forms].

const (
	challengeSize = 20
	sealSize      = challengeSize + sha1.Size
)

// NativeSeal is a challenge and then the sealed digest. That of the empty password is empty.
type NativeSeal []byte

// NativeKey is SHA1(password): what a client needs to answer any challenge.
type NativeKey [sha1.Size]byte

// SealPassword returns the seal of a password.
func SealPassword(password string) NativeSeal {
	if password == "" {
		return NativeSeal{}
	}
	return NativeKey(sha1.Sum([]byte(password))).Seal()
}

// NativeDigest is SHA1(SHA1(password)): what a server needs to check any answer.
type NativeDigest [sha1.Size]byte

// Digest returns the key's digest.
func (k NativeKey) Digest() NativeDigest { return sha1.Sum(k[:]) }

// Seal returns a seal with a new challenge.
func (k NativeKey) Seal() NativeSeal {
	challenge, digest := []byte(rand.Text()[:challengeSize]), k.Digest()
	answer := digest.mask(challenge)
	subtle.XORBytes(answer[:], answer[:], k[:])
	subtle.XORBytes(digest[:], digest[:], pad(challenge, answer[:]))
	return append(challenge, digest[:]...)
}

func (d NativeDigest) mask(challenge []byte) [sha1.Size]byte {
	return sha1.Sum(slices.Concat(challenge, d[:]))
}

// Check returns the key of a client whose answer to a challenge is right.
func (d NativeDigest) Check(challenge, answer []byte) (key NativeKey, ok bool) {
	key = d.mask(challenge)
	subtle.XORBytes(key[:], key[:], answer)
	proof := key.Digest()
	return key, len(answer) == sha1.Size && subtle.ConstantTimeCompare(proof[:], d[:]) == 1
}

// Challenge returns what a client must answer to open the seal, which must not be empty.
func (s NativeSeal) Challenge() []byte { return s[:challengeSize:challengeSize] }

// Open returns the key of a client whose answer to the seal's challenge is right.
func (s NativeSeal) Open(answer []byte) (NativeKey, bool) {
	if len(s) != sealSize {
		return NativeKey{}, false
	}
	var digest NativeDigest
	subtle.XORBytes(digest[:], s[challengeSize:], pad(s.Challenge(), answer))
	return digest.Check(s.Challenge(), answer)
}

func pad(challenge, answer []byte) []byte {
	key, err := pbkdf2.Key(sha256.New, string(answer), challenge, hashIterations, sha1.Size)
	if err != nil {
		panic(err) // only for lengths of salt or key other than these
	}
	return key
}
