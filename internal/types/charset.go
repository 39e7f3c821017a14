package types

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations/charset"
)

// IsASCII reports whether no byte of text has its high bit set.
func IsASCII(text []byte) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		seen |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}

// Foreign reports whether Shoal has no tables for the character set. It holds such text as the
// utf8mb4 that nodes send, and leaves most functions of it to a node.
func (c Collation) Foreign() bool {
	return c.info().rules == nil && c.Name() != "" && !knownCollations.defaults[c.Charset()].Supported()
}

// encoding returns the way in which Shoal holds the collation's text.
func (c Collation) encoding() charset.Charset {
	if rules := c.info().rules; rules != nil {
		return rules.Charset()
	}
	if sibling := knownCollations.defaults[c.Charset()]; sibling.Supported() {
		return sibling.encoding()
	}
	return Utf8mb4Default.encoding()
}

// Transcode returns text in another character set, with '?' for each character that does not fit.
// It returns text itself if nothing changes.
func Transcode(text []byte, from, to Collation) []byte {
	if SameBytes(text, from, to) {
		return text
	}
	converted, _ := AppendTranscoded(make([]byte, 0, len(text)+utf8.UTFMax), text, from, to)
	return converted
}

// SameBytes reports whether text is certain to have the same bytes in both character sets.
func SameBytes(text []byte, from, to Collation) bool {
	if from == to || from == Binary || to == Binary || from == 0 || to == 0 {
		return true
	}
	source, target := from.info(), to.info()
	if target.charset == "sjis" && source.charset != "sjis" && bytes.IndexByte(text, '\\') >= 0 {
		return false // MySQL encodes a backslash as two bytes in sjis
	}
	return source.charset == target.charset || source.utf8 && target.charset == "utf8mb4" ||
		source.keepsASCII && target.keepsASCII && IsASCII(text)
}

// AppendTranscoded appends what [Transcode] returns, and reports whether every character fitted.
func AppendTranscoded(dst, text []byte, from, to Collation) (_ []byte, whole bool) {
	if SameBytes(text, from, to) {
		return append(dst, text...), true
	}
	source, target := from.encoding(), to.encoding()
	whole = true
	for len(text) > 0 {
		r, width, ok := source.DecodeRune(text)
		if !ok || r == 0 && text[0] != 0 { // one-byte tables give 0 for an unassigned byte
			r, width, whole = '?', max(width, 1), false
		}
		text = text[min(width, len(text)):]
		end := len(dst)
		dst = append(dst, 0, 0, 0, 0)
		width = target.EncodeRune(dst[end:], r)
		if width <= 0 {
			width, whole = target.EncodeRune(dst[end:], '?'), false
		}
		dst = dst[:end+width]
	}
	return dst, whole
}

// CharWidth returns the length in bytes of the first character of text, which is not empty. A
// malformed byte counts as a character.
func (c Collation) CharWidth(text []byte) int {
	if info := c.info(); info.maxBytes == 1 || info.keepsASCII && text[0] < utf8.RuneSelf {
		return 1
	}
	if _, width, ok := c.encoding().DecodeRune(text); ok {
		return width
	}
	return 1
}

// CharCount returns the number of characters in text.
func (c Collation) CharCount(text []byte) int {
	if info := c.info(); info.maxBytes == 1 || info.keepsASCII && IsASCII(text) {
		return len(text)
	}
	n := 0
	for ; len(text) > 0; n++ {
		text = text[c.CharWidth(text):]
	}
	return n
}

// CharOffset returns the length in bytes of the first n characters of text, or of all there are.
func (c Collation) CharOffset(text []byte, n int) int {
	n = min(n, len(text))
	if info := c.info(); info.maxBytes == 1 || info.keepsASCII && IsASCII(text[:n]) {
		return n
	}
	offset := 0
	for ; n > 0 && offset < len(text); n-- {
		offset += c.CharWidth(text[offset:])
	}
	return offset
}

// WellFormed returns the length of the longest prefix of text that is valid in the character set.
func (c Collation) WellFormed(text []byte) int {
	info := c.info()
	if info.maxBytes == 1 || info.keepsASCII && IsASCII(text) {
		return len(text)
	}
	encoding, offset := c.encoding(), 0
	for offset < len(text) {
		_, width, ok := encoding.DecodeRune(text[offset:])
		if !ok {
			break
		}
		offset += width
	}
	return offset
}
