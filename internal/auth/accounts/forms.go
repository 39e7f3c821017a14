package accounts

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	tidbauth "github.com/pingcap/tidb/pkg/parser/auth"

	"github.com/shoal-sql/shoal/internal/secrets"
)

// Forms are hashes of a password as MySQL has them. They are quicker to guess from than Shoal's own hash, so they are
// stored sealed. An account lacks them if its password is older than the cluster's key, until its next login.
type Forms struct {
	Native NativeDigest
	// SHA2 is the hash of caching_sha2_password. A login by mysql_native_password does not reveal it.
	SHA2 string
}

// FormsOf returns the forms of a password that is not empty.
func FormsOf(password string) *Forms {
	forms := &Forms{Native: NativeKey(sha1.Sum([]byte(password))).Digest()}
	if len(password) <= maxSHA2Password {
		forms.SHA2 = tidbauth.NewHashPassword(password, mysql.AUTH_CACHING_SHA2_PASSWORD)
	}
	return forms
}

// sha2Hash allows up to 255,000 rounds, so that no hash can make a login very slow.
var sha2Hash = regexp.MustCompile(`^\$A\$0[0-9A-F]{2}\$[\x01-\x23\x25-\x7F]{20}[./0-9A-Za-z]{43}$`)

// IsSHA2Hash reports whether text is a hash of caching_sha2_password that an account can have.
func IsSHA2Hash(text string) bool { return sha2Hash.MatchString(text) }

// A row of shoal.catalog_password_forms belongs to one stored hash, so it is never taken for a later password's.
const (
	formsID   = "UNHEX(SHA2(password_hash, 256))"
	withForms = " FROM shoal.catalog_accounts LEFT JOIN shoal.catalog_password_forms ON id = " + formsID

	deleteUnusedForms = "DELETE FROM shoal.catalog_password_forms " +
		"WHERE id NOT IN (SELECT " + formsID + " FROM shoal.catalog_accounts)"
)

func formsPurpose(hash []byte) string { return "password " + string(hash) }

// saveSQL never replaces complete forms by ones that lack a part.
func (f *Forms) saveSQL(key secrets.Key, hash []byte) string {
	verb := "REPLACE"
	if f.SHA2 == "" {
		verb = "INSERT IGNORE"
	}
	return fmt.Sprintf("%s INTO shoal.catalog_password_forms VALUES (X'%X', '%s')",
		verb, sha256.Sum256(hash), key.Seal(formsPurpose(hash), string(f.Native[:])+f.SHA2))
}

// openForms returns nil if there are no forms that the key opens.
func openForms(key secrets.Key, hash []byte, sealed string) *Forms {
	value, err := key.Open(formsPurpose(hash), sealed)
	if err != nil || len(value) < sha1.Size {
		return nil
	}
	return &Forms{NativeDigest([]byte(value[:sha1.Size])), value[sha1.Size:]}
}

// Latest reads an account's seal and forms from the catalog, since a login on any proxy may change them. Both are nil
// if the password has changed meanwhile.
func (s *Store) Latest(ctx context.Context, a *Account) (NativeSeal, *Forms, error) {
	db := s.catalog.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, "SELECT native_seal, forms"+withForms+" WHERE "+a.whereSamePassword())
	if len(rows) == 0 {
		return nil, nil, err
	}
	return rows[0][0], openForms(s.catalog.Key(), a.PasswordHash, rows[0].Text(1)), nil
}

// Learn stores the forms that a login has revealed.
func (s *Store) Learn(ctx context.Context, a *Account, forms *Forms) error {
	db := s.catalog.NewStore()
	defer db.Close()
	return db.Exec(ctx, forms.saveSQL(s.catalog.Key(), a.PasswordHash))
}

// ShareWithoutForms returns the part of the accounts whose password has no forms. Logins on any proxy lower it, so it
// is read from the catalog until it is zero.
func (s *Store) ShareWithoutForms(ctx context.Context) (float64, error) {
	if !slices.ContainsFunc(s.Current().list, (*Account).LacksForms) {
		return 0, nil
	}
	db := s.catalog.NewStore()
	defer db.Close()
	db.Conns().FailFast() // most logins can do without the answer
	rows, err := db.Query(ctx, "SELECT IFNULL(AVG(LENGTH(password_hash) > 0 AND forms IS NULL), 0)"+withForms)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(rows[0].Text(0), 64)
}

// LacksForms reports whether the account had a password but no forms of it when it was loaded.
func (a *Account) LacksForms() bool { return len(a.PasswordHash) > 0 && a.Forms == nil }
