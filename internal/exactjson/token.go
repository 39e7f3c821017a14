package exactjson

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The query engine knows documents only as text. A lossy document or scalar gets through it as a token:
// a JSON string, which can be built into other documents, of the secret, a kind, a colon and hex digits.
// With no kind the digits are a packed document, and otherwise a scalar's JSON text.

// secret tells tokens from the user's strings.
var secret = rand.Text()

// TokenPrefix returns what precedes the digits in the token of a scalar with the given JSON_TYPE.
func TokenPrefix(kind string) string { return secret + kind + ":" }

// Token returns SQL for the text of a JSON column's token. It is empty if that exceeds max_allowed_packet.
func Token(column string) string {
	return fmt.Sprintf(`IFNULL(CONCAT(_utf8mb4'"%s', HEX(%s), _utf8mb4'"'), '')`, TokenPrefix(""), Packed(column))
}

func cutToken(text []byte) (kind string, contents []byte, ok bool) {
	rest, ok := bytes.CutPrefix(text, []byte(`"`+secret))
	if !ok {
		return "", nil, false
	}
	name, digits, _ := bytes.Cut(bytes.TrimSuffix(rest, []byte{'"'}), []byte{':'})
	contents, err := hex.AppendDecode([]byte{}, digits)
	return string(name), contents, err == nil
}

// Unwrap returns the packed document, given a column's plain text or its token.
func Unwrap(text []byte) []byte {
	if _, packed, ok := cutToken(text); ok {
		return packed
	}
	return text
}

// Restore returns SQL for the document that a text with tokens in it stands for.
func Restore(text []byte) (string, error) {
	if !bytes.Contains(text, []byte(secret)) {
		return Literal(text)
	}
	if kind, contents, ok := cutToken(text); ok {
		if kind == "" {
			return Literal(contents)
		}
		unquoted := string(contents)
		_ = json.Unmarshal(contents, &unquoted) // a number stays as it is
		value, err := ScalarLiteral(kind, unquoted)
		return "CAST(" + value + " AS JSON)", err
	}
	var arguments []string
	add := func(before string, part []byte) error {
		value, err := Restore(part)
		arguments = append(arguments, before+value)
		return err
	}
	if text[0] == '[' {
		var items []json.RawMessage
		err := json.Unmarshal(text, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			err = add("", items[i])
		}
		return "JSON_ARRAY(" + strings.Join(arguments, ",") + ")", err
	}
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	names := slices.Sorted(maps.Keys(members))
	for i := 0; i < len(names) && err == nil; i++ {
		err = add(quote(names[i])+",", members[names[i]])
	}
	return "JSON_OBJECT(" + strings.Join(arguments, ",") + ")", err
}
