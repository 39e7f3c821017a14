package functions

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// A reading is a date or time parsed from text or a number, with the problems that were found.
type reading struct {
	date types.Moment
	// clock is the time of day in microseconds, or a TIME's whole value.
	clock int64
	// roundUp says that a seventh digit of the fraction was 5 or more.
	roundUp           bool
	hasDate, hasClock bool
	// invalid readings have no value; truncated ones were followed by something else or out of range.
	invalid, truncated bool
	// unlikeDate says that invalid text did not even have the fields of a date.
	unlikeDate bool
	// hasOffset says that the text names a time zone.
	hasOffset bool
	// deprecated is the first delimiter that raises a deprecation warning.
	deprecated deprecation
}

type deprecation struct {
	// instead is the standard delimiter, or 0 if there should be none.
	delimiter, instead byte
	fromEnd            int
}

// deprecate records the delimiter that rest begins with, unless one is recorded already.
func (t *reading) deprecate(rest []byte, instead byte) {
	if t.deprecated.delimiter == 0 {
		t.deprecated = deprecation{rest[0], instead, len(rest)}
	}
}

// skipSpaces removes leading white space, and records it as deprecated.
func (t *reading) skipSpaces(text []byte) []byte {
	if len(text) > 0 && isSpace(text[0]) {
		t.deprecate(text, 0)
	}
	return bytes.TrimLeft(text, whiteSpace)
}

var unreadable = reading{invalid: true}

func fullYear(twoDigits int) int {
	if twoDigits < 70 {
		return 2000 + twoDigits
	}
	return 1900 + twoDigits
}

func isSpace(b byte) bool { return strings.IndexByte(whiteSpace, b) >= 0 }

func isPunctuation(b byte) bool {
	return '!' <= b && b <= '~' && !isDigit(b) && (b|0x20 < 'a' || b|0x20 > 'z')
}

// The fields of a date and time, in the order they are written.
const (
	yearField = iota
	monthField
	dayField
	hourField
	minuteField
	secondField
	fieldCount
)

// readDateText reads any of the formats that MySQL accepts for a date, or a date and time.
func readDateText(text []byte) reading {
	if m, ok := types.ParseMoment(text); ok {
		return reading{date: m.Date(), clock: m.Clock(), hasDate: true, hasClock: len(text) > len("YYYY-MM-DD")}
	}
	var s dateScanner
	s.rest = s.skipSpaces(text)
	if !s.scan() {
		return reading{invalid: true, unlikeDate: true}
	}
	f := s.fields
	if s.yearDigits == 2 && (f != [fieldCount]uint64{} || s.clock != 0) {
		f[yearField] = uint64(fullYear(int(f[yearField])))
	}
	if s.count <= dayField || f[yearField] > 9999 || f[monthField] > 12 || f[dayField] > 31 ||
		f[hourField] > 23 || f[minuteField] > 59 || f[secondField] > 59 {
		return reading{invalid: true, unlikeDate: s.count <= dayField}
	}
	s.date = types.NewDate(int(f[yearField]), int(f[monthField]), int(f[dayField]))
	s.clock += int64(f[hourField])*types.Hour + int64(f[minuteField])*types.Minute + int64(f[secondField])*types.Second
	s.hasDate, s.hasClock = true, s.count > hourField
	s.truncated = len(s.skipSpaces(s.rest)) > 0
	return s.reading
}

type dateScanner struct {
	reading
	rest              []byte
	fields            [fieldCount]uint64
	count, yearDigits int
	delimited         bool
}

func (s *dateScanner) scan() bool {
	if len(s.rest) == 0 || !isDigit(s.rest[0]) {
		return false
	}
	// Without delimiters, the number of digits tells how many the year has.
	run := len(s.rest) - len(bytes.TrimLeft(s.rest, "0123456789T"))
	packed, width := run == len(s.rest) || s.rest[run] == '.', 4
	if packed && run != 4 && run != 8 && run < 14 {
		width = 2
	}
	for ; len(s.rest) > 0 && isDigit(s.rest[0]); width = 2 {
		if !packed {
			width = len(s.rest)
		}
		value, digits, _ := readDigits(s.rest[:min(width, len(s.rest))])
		if value > 999_999 {
			return false
		}
		if s.count == yearField {
			s.yearDigits = digits
		}
		s.fields[s.count], s.rest = value, s.rest[digits:]
		s.count++
		if s.count == fieldCount {
			s.rest = s.readFraction(s.rest)
			s.hasOffset = len(s.rest) >= len("+0:00") && (s.rest[0] == '+' || s.rest[0] == '-') && isDigit(s.rest[1])
			break
		}
		if !s.skipDelimiters() {
			return false
		}
	}
	return true
}

func (s *dateScanner) skipDelimiters() bool {
	if s.count == hourField && len(s.rest) > 0 && s.rest[0] == 'T' {
		s.rest = s.rest[1:]
		return true
	}
	standard := "-- ::"[s.count-1]
	for ; len(s.rest) > 0 && (isPunctuation(s.rest[0]) || isSpace(s.rest[0])); s.rest, standard = s.rest[1:], 0 {
		s.delimited = true
		if isSpace(s.rest[0]) && s.count != hourField {
			return false
		}
		if s.rest[0] != standard {
			s.deprecate(s.rest, standard)
		} else if isBlank(s.rest) {
			s.deprecate(s.rest, 0)
		}
	}
	return true
}

// readFraction adds the fraction of a second that text may begin with, and returns what follows.
func (t *reading) readFraction(text []byte) []byte {
	if len(text) == 0 || text[0] != '.' {
		return text
	}
	unit := types.Second
	for text = text[1:]; len(text) > 0 && isDigit(text[0]); text = text[1:] {
		t.roundUp = t.roundUp || unit == 1 && text[0] >= '5'
		unit /= 10
		t.clock += unit * int64(text[0]-'0')
	}
	return text
}

// readDateNumber reads YYMMDD or YYYYMMDD, either of which HHMMSS may follow.
func readDateNumber(n int64) reading {
	const clockUnit = 1_000_000
	hasClock := n > 99991231 || n == 0
	if n < 0 || n > 99991231_235959 {
		return unreadable
	}
	if !hasClock {
		n *= clockUnit
	}
	date, clock := int(n/clockUnit), n%clockUnit
	year, month, day := date/10000, date/100%100, date%100
	switch {
	case n == 0:
	case date < 101, 691231 < date && date < 700101:
		return unreadable
	case date <= 991231:
		year = fullYear(year)
	}
	micros, ok := clockOfNumber(clock)
	if !ok || micros >= types.Day || month > 12 || day > 31 {
		return unreadable
	}
	return reading{date: types.NewDate(year, month, day), clock: micros, hasDate: true, hasClock: hasClock}
}

// clockOfNumber reads HHMMSS.
func clockOfNumber(n int64) (micros int64, ok bool) {
	minutes, seconds := n/100%100, n%100
	return n/10000*types.Hour + minutes*types.Minute + seconds*types.Second, minutes < 60 && seconds < 60
}

// readTimeText reads [-][D ]HH[:MM[:SS]][.f] or HHMMSS[.f], or a whole date and time.
func readTimeText(text []byte) reading {
	var t reading
	text, negative := bytes.CutPrefix(t.skipSpaces(text), []byte{'-'})
	t.invalid = len(text) == 0
	if t.invalid {
		return t
	}
	if len(text) >= len("YYMMDDHHMMSS") && looksLikeDateTime(text) {
		if whole := readDateText(text); !whole.unlikeDate {
			whole.deprecated = cmp.Or(t.deprecated, whole.deprecated)
			return whole
		}
	}
	hours, minutes, seconds, rest := t.scanTimeFields(text)
	if len(rest) == len(text) && rest[0] != '.' && rest[0] != ':' || hours > 1<<32 || minutes > 59 || seconds > 59 {
		return unreadable
	}
	if len(rest) == 1 || len(rest) > 1 && isDigit(rest[1]) {
		rest = t.readFraction(rest)
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' && types.NumberLength(rest[1:]) > 0 {
		return unreadable // a DOUBLE's text
	}
	t.clock += int64(min(hours, 1000))*types.Hour + int64(minutes)*types.Minute + int64(seconds)*types.Second
	t.hasClock = true
	t.truncated = len(t.skipSpaces(rest)) > 0
	return t.limited(negative)
}

// looksLikeDateTime rejects delimited text that has no space between a date and a time.
func looksLikeDateTime(text []byte) bool {
	s := dateScanner{rest: text}
	return s.scan() && (!s.delimited || bytes.ContainsAny(text[:len(text)-len(s.rest)], whiteSpace))
}

func (t *reading) scanTimeFields(text []byte) (hours, minutes, seconds uint64, rest []byte) {
	first, digits, _ := readDigits(text)
	first = min(first, 1<<48)
	rest = bytes.TrimLeft(text[digits:], whiteSpace)
	if spaces := len(text) - digits - len(rest); spaces > 1 || spaces == 1 && len(rest) == 0 {
		t.deprecate(text[digits:], 0)
	}
	next := func() (uint64, bool) {
		if len(rest) < 2 || rest[0] != ':' || !isDigit(rest[1]) {
			return 0, false
		}
		n, digits, _ := readDigits(rest[1:])
		rest = rest[1+digits:]
		return n, true
	}
	hours = first
	hasDays := len(rest) > 1 && len(rest) < len(text)-digits && isDigit(rest[0])
	if hasDays {
		hours, digits, _ = readDigits(rest)
		hours, rest = 24*first+min(hours, 1<<48), rest[digits:]
	}
	minutes, hasMinutes := next()
	if !hasDays && !hasMinutes {
		if first >= 1<<32 {
			return first, 0, 0, rest
		}
		return first / 10000, first / 100 % 100, first % 100, rest
	}
	seconds, _ = next()
	return hours, minutes, seconds, rest
}

// limited applies the sign and the range of TIME.
func (t reading) limited(negative bool) reading {
	if t.clock > types.MaxTime {
		t.clock, t.roundUp, t.truncated = types.MaxTime, false, true
	}
	if negative {
		t.clock = -t.clock
	}
	return t
}
