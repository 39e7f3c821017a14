package lex

import (
	"bytes"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Decode returns the first statement of sql in UTF-8, and the others as they are. In character sets such as gbk, the
// second byte of a character can be that of a backslash or a backtick. So Decode finds the tokens as MySQL does in such
// text, and converts each by itself. No other code reads these character sets.
func Decode(sql []byte, mode Mode, codes *types.Codes) (first, rest []byte, err error) {
	d := decoder{codes: codes}
	mode.wide = codes.Collation
	if err := d.Scan(sql, mode); err != nil {
		return nil, nil, err
	}
	copied := 0
	for i, token := range d.Tokens {
		d.addSpace(sql[copied:token.Start])
		if err := d.addToken(i); err != nil {
			return nil, nil, err
		}
		copied = int(token.End)
	}
	d.addSpace(sql[copied : len(sql)-len(d.Rest)])
	return d.out, d.Rest, nil
}

type decoder struct {
	Text
	codes *types.Codes
	out   []byte
}

// addSpace adds what stands between tokens. A code that is no character does no harm in a comment.
func (d *decoder) addSpace(raw []byte) {
	decoded, _ := d.codes.Decode(raw)
	d.out = append(d.out, decoded...)
}

func (d *decoder) addToken(i int) error {
	raw := d.Raw(i)
	switch {
	case types.IsASCII(raw) && !d.changesBackslash(i):
		d.out = append(d.out, raw...)
		return nil
	case d.Kind(i) == String:
		d.addString(i)
		return nil
	}
	name, exact := d.codes.Decode([]byte(d.Name(i)))
	if !exact {
		return sqlerr.New(mysql.ER_INVALID_CHARACTER_STRING, "Invalid %s character string: '%.64X'",
			d.codes.Collation.Charset(), d.Name(i))
	}
	d.out = append(d.out, raw[:len(raw)-len(bytes.TrimLeft(raw, "@"))]...)
	if d.Kind(i) == Word {
		d.out = append(d.out, name...)
	} else {
		d.out = append(d.out, QuoteName(string(name))...)
	}
	return nil
}

// addString keeps the bytes of a string that would not survive the conversion, and names their character set.
func (d *decoder) addString(i int) {
	value := d.Unquoted(i)
	decoded, exact := d.codes.Decode(value)
	switch {
	case d.isIntroduced(i):
	case exact && !d.changesBackslash(i):
		value = decoded
	default:
		d.out = append(d.out, " _"+d.codes.Collation.Charset()...)
	}
	d.out = AppendQuoted(d.out, value, d.Mode)
}

func (d *decoder) isIntroduced(i int) bool {
	if d.Kind(i-1) != Word {
		return false
	}
	name, marked := strings.CutPrefix(d.Name(i-1), "_")
	_, isCharset := types.DefaultCollation(name)
	return marked && isCharset || d.Is(i-1, "N") && d.Tokens[i-1].End == d.Tokens[i].Start
}

// changesBackslash reports whether token i is a value with a backslash, which sjis would get back as two other bytes.
func (d *decoder) changesBackslash(i int) bool {
	if d.Kind(i) != String || d.codes.Collation.Charset() != "sjis" {
		return false
	}
	takesIntroducer := d.IsAny(0, "SELECT", "WITH", "(", "INSERT", "REPLACE", "UPDATE", "DELETE", "SET", "CALL") &&
		!d.IsAny(i-1, "AS", "SEPARATOR", "PATH", "->", "->>") && d.Kind(i-1) != String
	decoded, _ := d.codes.Decode(d.Unquoted(i))
	return takesIntroducer && bytes.IndexByte(decoded, '\\') >= 0
}
