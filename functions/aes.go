package functions

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

func init() {
	define("AES_ENCRYPT", 2, 6, resolveAES(encrypt))
	define("AES_DECRYPT", 2, 6, resolveAES(decrypt))
}

// aesMode is a value of block_encryption_mode.
type aesMode struct {
	keyBytes int
	chained  bool
}

var aesModes = map[string]aesMode{
	"aes-128-ecb": {16, false}, "aes-192-ecb": {24, false}, "aes-256-ecb": {32, false},
	"aes-128-cbc": {16, true}, "aes-192-cbc": {24, true}, "aes-256-cbc": {32, true},
}

// resolveAES leaves the stream modes and key derivation to nodes. The initialization vector that body
// gets is nil unless blocks are chained.
func resolveAES(body func(r *row, block cipher.Block, vector []byte)) resolver {
	const vectorTooShort, foldedKey = 1882, 3237
	return func(r *Request) (*Call, error) {
		mode, ok := aesModes[r.Settings.BlockEncryptionMode]
		if !ok || len(r.Args) != 2+int(truth(mode.chained)) {
			return nil, ErrNoKernel
		}
		name, arg := r.Name, r.Args[0].Type
		result := binaryType(textLength(arg)*uint64(rankOf(arg).collation.MaxBytes()) + aes.BlockSize)
		return &Call{
			Type: result, ArgTypes: r.each(asBytes), Strict: !mode.chained,
			NewKernel: eachRowWith(func() func(*row) {
				keys := keySchedule{size: mode.keyBytes}
				return func(r *row) {
					if r.isNull(0) || r.isNull(1) {
						r.setNull()
						return
					}
					if len(r.bytes(1)) > mode.keyBytes && name == "AES_ENCRYPT" {
						r.ctx.warn(foldedKey, "AES key size should be %d bytes length or secure KDF methods hkdf or "+
							"pbkdf2_hmac should be used", mode.keyBytes)
					}
					switch {
					case !mode.chained:
						body(r, keys.of(r.bytes(1)), nil)
					case r.isNull(2) || len(r.bytes(2)) < aes.BlockSize:
						r.err = sqlerr.New(vectorTooShort,
							"The initialization vector supplied to %s is too short. Must be at least 16 bytes long",
							bytes.ToLower([]byte(name)))
					default:
						body(r, keys.of(r.bytes(1)), r.bytes(2)[:aes.BlockSize])
					}
				}
			}),
		}, nil
	}
}

// keySchedule keeps the cipher of the last password.
type keySchedule struct {
	size     int
	password []byte
	block    cipher.Block
}

func (k *keySchedule) of(password []byte) cipher.Block {
	if k.block == nil || !bytes.Equal(password, k.password) {
		var key [32]byte
		for i, b := range password { // MySQL folds a password of any length into the key
			key[i%k.size] ^= b
		}
		k.block, _ = aes.NewCipher(key[:k.size]) // the size is one of AES's
		k.password = append(k.password[:0], password...)
	}
	return k.block
}

func encrypt(r *row, block cipher.Block, vector []byte) {
	plain := r.bytes(0)
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	rest := r.alloc(len(plain) + padding)
	for i := copy(rest, plain); i < len(rest); i++ {
		rest[i] = byte(padding)
	}
	for ; len(rest) > 0; rest = rest[aes.BlockSize:] {
		if vector != nil {
			subtle.XORBytes(rest, rest, vector)
			vector = rest[:aes.BlockSize]
		}
		block.Encrypt(rest, rest)
	}
}

func decrypt(r *row, block cipher.Block, vector []byte) {
	secret := r.bytes(0)
	if len(secret) == 0 || len(secret)%aes.BlockSize != 0 {
		r.setNull()
		return
	}
	plain := r.alloc(len(secret))
	for at := 0; at < len(secret); at += aes.BlockSize {
		block.Decrypt(plain[at:], secret[at:])
		if vector != nil {
			subtle.XORBytes(plain[at:], plain[at:], vector)
			vector = secret[at : at+aes.BlockSize]
		}
	}
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize ||
		bytes.Count(plain[len(plain)-padding:], plain[len(plain)-1:]) != padding {
		r.setNull()
		return
	}
	r.setShared(plain[:len(plain)-padding])
}
