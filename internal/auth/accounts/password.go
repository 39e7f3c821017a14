package accounts

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
	tidbauth "github.com/pingcap/tidb/pkg/parser/auth"
)

const (
	hashFormat     = "pbkdf2-sha256 %d %x %x" // iterations, salt, key
	hashIterations = 100_000
	saltBytes      = 16
	// maxSHA2Password is MySQL's limit for caching_sha2_password, whose cost grows with the square of the length.
	maxSHA2Password = 256
)

// HashPassword returns the salted, slow hash under which a password is stored. As in MySQL, that of
// the empty password is empty.
func HashPassword(password string) []byte {
	if password == "" {
		return []byte{}
	}
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	key, err := pbkdf2.Key(sha256.New, password, salt, hashIterations, sha256.Size)
	if err != nil {
		panic(err) // only for lengths of salt or key other than these
	}
	return fmt.Appendf(nil, hashFormat, hashIterations, salt, key)
}

// VerifyPassword reports whether hash was made from password.
func VerifyPassword(hash []byte, password string) bool {
	if len(hash) == 0 {
		return len(HashPassword(password)) == 0 // takes as long as the check of an unknown user
	}
	if IsSHA2Hash(string(hash)) {
		HashPassword(password) // takes as long as the check of an unknown user
		if len(password) > maxSHA2Password {
			return false
		}
		right, err := tidbauth.CheckHashingPassword(hash, password, mysql.AUTH_CACHING_SHA2_PASSWORD)
		return right && err == nil
	}
	if ofDigest, ok := bytes.CutPrefix(hash, []byte(nativePrefix)); ok {
		return VerifyPassword(ofDigest, NativeKey(sha1.Sum([]byte(password))).Digest().Hash())
	}
	var iterations int
	var salt, want []byte
	if _, err := fmt.Sscanf(string(hash), hashFormat, &iterations, &salt, &want); err != nil {
		return false
	}
	got, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	return err == nil && subtle.ConstantTimeCompare(got, want) == 1
}
