package functions

import (
	"bytes"
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

// An intervalField is one of the quantities that an interval is written in.
type intervalField uint8

const (
	years intervalField = iota
	months
	days
	hours
	minutes
	seconds
	microseconds
	quarters
	weeks
)

// fieldSizes are in months for years, quarters and months, and in microseconds for the other fields.
var fieldSizes = [...]uint64{
	years: 12, quarters: 3, months: 1, weeks: uint64(7 * types.Day), days: uint64(types.Day),
	hours: uint64(types.Hour), minutes: uint64(types.Minute), seconds: uint64(types.Second), microseconds: 1,
}

// An intervalUnit is a run of fields, such as DAY_MINUTE.
type intervalUnit struct{ first, last intervalField }

var intervalUnits = map[string]intervalUnit{
	"YEAR": {years, years}, "QUARTER": {quarters, quarters}, "MONTH": {months, months}, "YEAR_MONTH": {years, months},
	"WEEK": {weeks, weeks}, "DAY": {days, days}, "HOUR": {hours, hours}, "MINUTE": {minutes, minutes},
	"SECOND": {seconds, seconds}, "MICROSECOND": {microseconds, microseconds},
	"DAY_HOUR": {days, hours}, "DAY_MINUTE": {days, minutes}, "DAY_SECOND": {days, seconds},
	"DAY_MICROSECOND": {days, microseconds}, "HOUR_MINUTE": {hours, minutes}, "HOUR_SECOND": {hours, seconds},
	"HOUR_MICROSECOND": {hours, microseconds}, "MINUTE_SECOND": {minutes, seconds},
	"MINUTE_MICROSECOND": {minutes, microseconds}, "SECOND_MICROSECOND": {seconds, microseconds},
}

func (u intervalUnit) countsMonths() bool { return u.last <= months || u.last == quarters }

func (u intervalUnit) hasClock() bool { return hours <= u.last && u.last <= microseconds }

// amountType returns the type that an interval's amount is read in.
func (u intervalUnit) amountType(t types.Type) types.Type {
	switch {
	case u.first != u.last:
		return textIn(t, types.Utf8mb4Bin)
	case u.first == seconds && asNumber(t).Scale > 0:
		return asDecimal(t)
	}
	return asInteger(t)
}

// scale returns the digits of a second that an interval can have.
func (u intervalUnit) scale(amount types.Type) uint8 {
	switch {
	case u.last == microseconds:
		return types.MaxFraction
	case u.first == seconds:
		return min(asNumber(amount).Scale, types.MaxFraction)
	}
	return 0
}

// tooLong is more months or microseconds than lie between any two dates.
const tooLong = 1 << 60

func sizeOf(count uint64, field intervalField) uint64 {
	if size, ok := (integer{size: count}).multiply(integer{size: fieldSizes[field]}); ok && size.size < tooLong {
		return size.size
	}
	return tooLong
}

// readInterval returns argument n in months if the unit counts months, and otherwise in microseconds.
func (r *row) readInterval(n int, unit intervalUnit) (amount int64, ok bool) {
	var length integer
	switch r.args[n].Type.Kind.Storage() {
	case types.InInts:
		length = signed(r.int(n))
		length.size = sizeOf(length.size, unit.first)
	case types.InDecimals:
		whole, fraction, negative := r.splitNumber(n)
		if whole == math.MaxInt64 {
			r.warnTruncated("DECIMAL", n)
		}
		length = integer{sizeOf(uint64(whole), seconds) + uint64(fraction.clock), negative}
	default:
		length, ok = unit.parse(r.bytes(n))
		if !ok {
			return 0, false
		}
	}
	if length.negative {
		return -int64(length.size), true
	}
	return int64(length.size), true
}

// parse reads numbers with anything between them. If some are missing, the rest are the last fields.
func (u intervalUnit) parse(text []byte) (length integer, ok bool) {
	var numbers [microseconds - days + 1]uint64
	text, length.negative = bytes.CutPrefix(bytes.TrimLeft(text, whiteSpace), []byte{'-'})
	count, digits := 0, 0
	for {
		for len(text) > 0 && !isDigit(text[0]) {
			text = text[1:]
		}
		if len(text) == 0 {
			break
		}
		if count > int(u.last-u.first) {
			return length, false
		}
		numbers[count], digits, ok = readDigits(text)
		if !ok || numbers[count] > math.MaxInt64 {
			return length, false
		}
		count, text = count+1, text[digits:]
	}
	if u.last == microseconds && count > 0 && digits < types.MaxFraction {
		numbers[count-1] *= uint64(fractionUnits[digits])
	}
	for i, number := range numbers[:count] {
		length.size += sizeOf(number, u.last-intervalField(count-1-i))
	}
	return length, true
}
