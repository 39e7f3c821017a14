package types

import (
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Ask has a node evaluate an expression, and returns its bytes.
type Ask func(expression string) ([]byte, error)

// Codes converts between UTF-8 and a character set in which no part of Shoal reads text: one that Shoal has no built-in
// tables for, or one in which a backslash can be half of a character. The tables come from a node, so they equal its
// own.
type Codes struct {
	// Collation is the character set's default.
	Collation Collation
	runes     map[string]rune
	codes     map[rune]string
}

// byteRanges lists the first and the last byte of each range.
type byteRanges []byte

func (r byteRanges) has(b byte) bool {
	for i := 0; i < len(r); i += 2 {
		if r[i] <= b && b <= r[i+1] {
			return true
		}
	}
	return false
}

// codeLayout says which bytes outside ASCII are characters by themselves, and which are the halves of one.
type codeLayout struct{ single, lead, trail byteRanges }

var (
	digitBytes = byteRanges{'0', '9'}
	gbLayout   = codeLayout{lead: byteRanges{0x81, 0xFE}, trail: byteRanges{0x40, 0x7E, 0x80, 0xFE}}
	sjisLayout = codeLayout{
		byteRanges{0xA1, 0xDF}, byteRanges{0x81, 0x9F, 0xE0, 0xFC}, byteRanges{0x40, 0x7E, 0x80, 0xFC},
	}
	codeLayouts = map[string]*codeLayout{
		"big5": {lead: byteRanges{0xA1, 0xF9}, trail: byteRanges{0x40, 0x7E, 0xA1, 0xFE}},
		"gbk":  &gbLayout, "gb18030": &gbLayout, "sjis": &sjisLayout, "cp932": &sjisLayout,
		"tis620": {single: byteRanges{0x80, 0xFF}},
	}
)

// NeedsCodes reports whether a client's text in the character set must be converted by [Codes].
func (c Collation) NeedsCodes() bool { return c.info().layout != nil }

// TravelsAsBytes reports whether a fragment sends values of the type unconverted. In sjis and cp932, some characters
// have two codes, so their text would change on its way through utf8mb4.
func (t Type) TravelsAsBytes() bool {
	return t.Kind == String && t.Collation.info().layout == &sjisLayout
}

// CodeWidth returns the length of the first character of some text as MySQL's lexer sees it. The text is not empty, and
// is in a character set that needs [Codes].
func (c Collation) CodeWidth(text []byte) int {
	layout := c.info().layout
	switch {
	case len(text) < 2 || !layout.lead.has(text[0]):
	case layout.trail.has(text[1]):
		return 2
	case c.Charset() == "gb18030" && len(text) >= 4 &&
		digitBytes.has(text[1]) && layout.lead.has(text[2]) && digitBytes.has(text[3]):
		return 4
	}
	return 1
}

// Codes returns nil unless [Collation.LoadCodes] has loaded them.
func (c Collation) Codes() *Codes { return knownCollations.defaults[c.Charset()].info().codes.Load() }

var errBadTable = errors.New("a node's character tables are not as expected")

// LoadCodes reads the tables of a character set that needs them, once for the process.
func (c Collation) LoadCodes(ask Ask) error {
	if !c.NeedsCodes() || c.Codes() != nil {
		return nil
	}
	t := &Codes{Collation: knownCollations.defaults[c.Charset()], runes: map[string]rune{}, codes: map[rune]string{}}
	if err := t.loadEncoding(ask); err != nil {
		return err
	}
	if err := t.loadDecoding(ask); err != nil {
		return err
	}
	t.Collation.info().codes.Store(t)
	return nil
}

// runesUpTo returns all characters from the first one on, up to but excluding end.
func runesUpTo(end rune) (runes []rune) {
	for r := range end {
		if utf8.ValidRune(r) {
			runes = append(runes, r)
		}
	}
	return runes
}

const firstSupplementary = 0x10000

func (t *Codes) loadEncoding(ask Ask) error {
	runes := runesUpTo(firstSupplementary)
	encoded, err := ask(fmt.Sprintf("CONVERT(%s USING %s)", TextSQL(string(runes)), t.Collation.Charset()))
	if err != nil {
		return err
	}
	for _, r := range runes {
		if len(encoded) == 0 {
			return errBadTable
		}
		code := string(encoded[:t.Collation.CodeWidth(encoded)])
		encoded = encoded[len(code):]
		if code != "?" || r == '?' {
			t.codes[r] = code
		}
		if len(code) == 4 {
			t.runes[code] = r
		}
	}
	return nil
}

func (t *Codes) loadDecoding(ask Ask) error {
	layout := t.Collation.info().layout
	var codes [][]byte
	for first := range 256 {
		if layout.single.has(byte(first)) {
			codes = append(codes, []byte{byte(first)})
		}
		for second := 0; second < 256 && layout.lead.has(byte(first)); second++ {
			if layout.trail.has(byte(second)) {
				codes = append(codes, []byte{byte(first), byte(second)})
			}
		}
	}
	decoded, err := ask("CONVERT(" + introducedHex(t.Collation.Charset(), slices.Concat(codes...)) + " USING utf8mb4)")
	if err != nil {
		return err
	}
	runes := []rune(string(decoded))
	if len(runes) != len(codes) {
		return errBadTable
	}
	for i, r := range runes {
		if r != '?' {
			t.runes[string(codes[i])] = r
		}
	}
	return nil
}

// Decode returns text in UTF-8, with '?' for each code that is no character. exact says that encoding the result gives
// the same bytes again.
func (t *Codes) Decode(text []byte) (decoded []byte, exact bool) {
	decoded, exact = make([]byte, 0, len(text)+len(text)/2), true
	for len(text) > 0 {
		code := text[:t.Collation.CodeWidth(text)]
		text = text[len(code):]
		r, known := rune(code[0]), code[0] < utf8.RuneSelf
		if !known {
			r, known = t.runes[string(code)]
		}
		if !known && len(code) == 4 {
			r, known = supplementaryRune(code)
		}
		if !known {
			r = '?'
		}
		exact = exact && known && (code[0] < utf8.RuneSelf || r >= firstSupplementary || t.codes[r] == string(code))
		decoded = utf8.AppendRune(decoded, r)
	}
	return decoded, exact
}

// Encode converts UTF-8, with '?' for each character that does not fit.
func (t *Codes) Encode(text []byte) []byte {
	encoded := make([]byte, 0, len(text))
	for _, r := range string(text) {
		switch code, known := t.codes[r]; {
		case known:
			encoded = append(encoded, code...)
		case r >= firstSupplementary && t.Collation.Charset() == "gb18030":
			n := r - firstSupplementary
			encoded = append(encoded, byte(0x90+n/12600), byte('0'+n/1260%10), byte(0x81+n/10%126), byte('0'+n%10))
		default:
			encoded = append(encoded, '?')
		}
	}
	return encoded
}

// supplementaryRune reads a code of gb18030, which counts the supplementary characters in digits of base 10 and 126.
func supplementaryRune(code []byte) (rune, bool) {
	n := (rune(code[0])-0x90)*12600 + rune(code[1]-'0')*1260 + rune(code[2]-0x81)*10 + rune(code[3]-'0')
	return firstSupplementary + n, n >= 0 && firstSupplementary+n <= unicode.MaxRune
}
