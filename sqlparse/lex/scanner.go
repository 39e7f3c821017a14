package lex

import (
	"bytes"
	"slices"
)

type scanner struct {
	sql  []byte
	mode Mode
	pos  int
	hint []byte
	// previous is the last token returned.
	previous Token
	// inVersionComment says that the next */ closes a comment whose contents count.
	inVersionComment bool
}

// next returns the next token, or false and the place of something that is not one.
func (s *scanner) next() (Token, bool) {
	ok := s.skipSpace()
	start, kind := s.pos, End
	if ok && start < len(s.sql) {
		kind = s.token()
		ok = kind != End
	} else if s.inVersionComment {
		ok = false
	}
	s.previous = Token{Kind: kind, Start: int32(start), End: int32(s.pos)}
	return s.previous, ok
}

func (s *scanner) at(offset int) byte {
	if i := s.pos + offset; i < len(s.sql) {
		return s.sql[i]
	}
	return 0
}

func (s *scanner) skipSpace() bool {
	for s.pos < len(s.sql) {
		switch c := s.sql[s.pos]; {
		case c == ' ' || c >= '\t' && c <= '\r':
			s.pos++
		case c == '#' || c == '-' && s.at(1) == '-' && (s.at(2) <= ' ' || s.at(2) == 0x7f):
			s.skip(func(c byte) bool { return c != '\n' && c != 0 })
		case c == '/' && s.at(1) == '*':
			if !s.comment() {
				return false
			}
		case c == '*' && s.at(1) == '/' && s.inVersionComment:
			s.pos += 2
			s.inVersionComment = false
		default:
			return true
		}
	}
	return true
}

func (s *scanner) comment() bool {
	opening := len("/*!")
	if s.mode.MariaDB && s.at(2) == 'M' {
		opening++
	}
	versioned := s.at(opening-1) == '!'
	if versioned {
		version, digits := s.commentVersion(opening)
		onlyMySQL := opening == len("/*!") && 50700 <= version && version <= 99999
		if version <= s.mode.Version && (!s.mode.MariaDB || !onlyMySQL) {
			s.pos += opening + digits
			s.inVersionComment = true
			return true
		}
	}
	// Only a skipped version comment may hold another comment.
	for i, nested := 2, false; s.pos+i < len(s.sql); i++ {
		switch closes := s.at(i) == '*' && s.at(i+1) == '/'; {
		case closes && !nested:
			if s.at(2) == '+' && s.hint == nil {
				s.hint = s.sql[s.pos+3 : s.pos+i]
			}
			s.pos += i + 2
			return true
		case closes, versioned && !nested && s.at(i) == '/' && s.at(i+1) == '*':
			nested = !nested
			i++
		}
	}
	return false
}

// commentVersion reads the five digits after the opening, or six for MariaDB or if a space follows them.
func (s *scanner) commentVersion(opening int) (version, digits int) {
	for isDigit(s.at(opening+digits)) && (digits < 5 || digits == 5 && (s.mode.MariaDB || s.at(opening+6) <= ' ')) {
		version = 10*version + int(s.at(opening+digits)-'0')
		digits++
	}
	if digits < 5 {
		return 0, 0
	}
	return version, digits
}

// token consumes one token, or returns End if there is none here.
func (s *scanner) token() Kind {
	c := s.sql[s.pos]
	switch {
	case c == '\'' || c == '"' && !s.mode.ANSIQuotes:
		return s.quoted(String, !s.mode.NoBackslashEscapes)
	case c == '`' || c == '"':
		return s.quoted(QuotedName, false)
	case c == '@':
		return s.variable()
	case isWordByte(c) && s.follows(Symbol) && s.sql[s.pos-1] == '.':
		// After a qualifier, even 1e5 is a name.
	case isDigit(c) || c == '.' && isDigit(s.at(1)) && !s.follows(Word) && !s.follows(QuotedName):
		return s.number()
	case c|0x20 == 'x' && s.at(1) == '\'':
		s.pos++
		return s.digits(Hex, isHexDigit)
	case c|0x20 == 'b' && s.at(1) == '\'':
		s.pos++
		return s.digits(Bits, isBit)
	case !isWordByte(c):
		return s.symbol()
	}
	start := s.pos
	s.skipName(isWordByte)
	if s.mode.LegacyCharset && s.mayHoldSpace(start) {
		return End
	}
	return Word
}

// mayHoldSpace reports whether MySQL might find a space, or the one that starts a comment, in the word
// that ends here. Outside UTF-8 that depends on the character set, so such a word must be quoted.
func (s *scanner) mayHoldSpace(start int) bool {
	const firstLetter, macSpace, dosSpace = 0xa1, 0xca, 0xff
	word := s.sql[start:s.pos]
	return len(word) > 0 && word[0] >= 0x80 && bytes.HasSuffix(s.sql[:start], []byte("--")) ||
		slices.ContainsFunc(word, func(c byte) bool {
			return c >= 0x80 && c < firstLetter || c == macSpace || c == dosSpace
		})
}

// digits consumes the quoted part of x'..' or b'..', in which a quote cannot be doubled.
func (s *scanner) digits(kind Kind, isValid func(byte) bool) Kind {
	s.pos++
	s.skip(isValid)
	if s.at(0) != '\'' {
		return End
	}
	s.pos++
	return kind
}

// follows reports whether a token of the kind ends right here.
func (s *scanner) follows(kind Kind) bool {
	return s.previous.Kind == kind && int(s.previous.End) == s.pos
}

func (s *scanner) quoted(kind Kind, escapes bool) Kind {
	quote := s.sql[s.pos]
	for s.pos++; s.pos < len(s.sql); s.pos++ {
		switch c := s.sql[s.pos]; {
		case c >= 0x80 && s.mode.wide != 0:
			s.pos += s.mode.wide.CodeWidth(s.sql[s.pos:]) - 1
		case c == '\\' && escapes, c == quote && s.at(1) == quote:
			s.pos++
		case c == quote:
			s.pos++
			return kind
		}
	}
	return End
}

func (s *scanner) variable() Kind {
	kind := UserVariable
	s.pos++
	if s.at(0) == '@' {
		kind = SystemVariable
		s.pos++
	}
	start := s.pos
	s.skipName(func(c byte) bool { return isWordByte(c) || c == '.' })
	if s.mode.LegacyCharset && s.mayHoldSpace(start) {
		return End
	}
	if last, c := s.sql[s.pos-1], s.at(0); (last == '@' || last == '.') && (c == '`' || c == '\'' || c == '"') {
		return s.quoted(kind, s.mode.escapesWithin(c))
	}
	return kind
}

func (s *scanner) number() Kind {
	kind := Integer
	switch {
	case s.at(0) == '0' && s.at(1) == 'x' && isHexDigit(s.at(2)):
		s.pos += 2
		s.skip(isHexDigit)
		kind = Hex
	case s.at(0) == '0' && s.at(1) == 'b' && isBit(s.at(2)):
		s.pos += 2
		s.skip(isBit)
		kind = Bits
	default:
		s.skip(isDigit)
		if s.at(0) == '.' {
			s.pos++
			s.skip(isDigit)
			kind = Decimal
		}
		if s.exponent() {
			return Float
		}
	}
	if kind != Decimal && isWordByte(s.at(0)) {
		s.skipName(isWordByte) // a name may start with digits
		return Word
	}
	return kind
}

func (s *scanner) exponent() bool {
	width := 1
	if s.at(1) == '+' || s.at(1) == '-' {
		width++
	}
	if s.at(0)|0x20 != 'e' || !isDigit(s.at(width)) {
		return false
	}
	s.pos += width
	s.skip(isDigit)
	return true
}

var longSymbols = bytes.Fields([]byte("<=> ->> <= >= <> != << >> && || := ->"))

func (s *scanner) symbol() Kind {
	c := s.sql[s.pos]
	if c < ' ' || c == 0x7f {
		return End
	}
	if c != ',' && c != '(' && c != ')' {
		for _, symbol := range longSymbols {
			if bytes.HasPrefix(s.sql[s.pos:], symbol) {
				s.pos += len(symbol)
				return Symbol
			}
		}
	}
	s.pos++
	return Symbol
}

func (s *scanner) skip(while func(byte) bool) {
	for s.pos < len(s.sql) && while(s.sql[s.pos]) {
		s.pos++
	}
}

// skipName is like skip, but passes over whole characters.
func (s *scanner) skipName(while func(byte) bool) {
	if s.mode.wide == 0 {
		s.skip(while)
		return
	}
	for s.pos < len(s.sql) && while(s.sql[s.pos]) {
		s.pos += s.mode.wide.CodeWidth(s.sql[s.pos:])
	}
}

func isDigit(c byte) bool    { return c >= '0' && c <= '9' }
func isBit(c byte) bool      { return c == '0' || c == '1' }
func isHexDigit(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}
