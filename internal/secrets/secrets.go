// Package secrets encrypts the passwords and keys that the catalog stores, and makes passwords for MySQL users.
//
// Each cluster has one random [Key]. It is stored only sealed with keys that come from the nodes' passwords, which a
// proxy has in its own configuration. So nothing on a node, or in its backups, opens the catalog's secrets.
package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// Key is a key of 256 bits.
type Key [sha256.Size]byte

// NewKey returns a random key.
func NewKey() (k Key) {
	_, _ = rand.Read(k[:]) // never fails
	return k
}

// KeyFromPassword returns a key that is slow to guess. Its computation is part of the stored format.
func KeyFromPassword(password, salt string) Key {
	const iterations = 100_000
	return Key(must(pbkdf2.Key(sha256.New, password, []byte(salt), iterations, len(Key{}))))
}

// Derive returns a key for one purpose, which reveals neither k nor the keys for other purposes.
func (k Key) Derive(purpose string) Key {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(purpose))
	return Key(mac.Sum(nil))
}

// sealedPrefix tells a sealed value from one that the first release stored in the clear.
const sealedPrefix = "$aes-256-gcm$"

// IsSealed reports whether a stored value is one of [Key.Seal].
func IsSealed(stored string) bool { return strings.HasPrefix(stored, sealedPrefix) }

// Seal encrypts a value as ASCII text. It opens only for the same purpose, so it is of no use in another place.
func (k Key) Seal(purpose, value string) string {
	return sealedPrefix + base64.StdEncoding.EncodeToString(k.cipher(purpose).Seal(nil, nil, []byte(value), nil))
}

// ErrWrongKey says that a value was sealed with another key or for another purpose, or has been changed.
var ErrWrongKey = errors.New("it was not sealed with this cluster's key")

// Open returns the value that was sealed. A value that is stored in the clear is returned as it is.
func (k Key) Open(purpose, stored string) (string, error) {
	encoded, sealed := strings.CutPrefix(stored, sealedPrefix)
	if !sealed {
		return stored, nil
	}
	encrypted, _ := base64.StdEncoding.DecodeString(encoded) // what is not base64 does not open either
	value, err := k.cipher(purpose).Open(nil, nil, encrypted, nil)
	if err != nil {
		return "", ErrWrongKey
	}
	return string(value), nil
}

func (k Key) cipher(purpose string) cipher.AEAD {
	key := k.Derive("seal " + purpose)
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key[:]))))
}

// must is for functions that fail only for sizes other than this package's.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewPassword returns a random password that meets any likely policy and needs no escaping in SQL. It has 16 characters
// of each class, and the classes take turns, so that it holds no word of a dictionary.
func NewPassword() string {
	classes := slices.Repeat([]string{"ABCDEFGHJKLMNPQR", "23456789", "abcdefghjkmnpqrs", "!#&*+-=~"}, 16)
	password := make([]byte, len(classes))
	_, _ = rand.Read(password) // never fails
	for i, class := range classes {
		password[i] = class[int(password[i])%len(class)]
	}
	return string(password)
}
