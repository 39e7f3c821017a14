package types

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDayNumbersFollowTheCalendar(t *testing.T) {
	day := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	for n := 366; n <= MaxDayNumber; n, day = n+1, day.Add(24*time.Hour) {
		year, month, dayOfMonth := day.Date()
		date := NewDate(year, int(month), dayOfMonth)
		if date.DayNumber() != n || DateOfDayNumber(n) != date || !date.IsRealDay() {
			t.Fatalf("day %d is %s, not day %d or %s", n, day, date.DayNumber(), DateOfDayNumber(n).AppendDate(nil))
		}
	}
	assert.Equal(t, 10000, day.Year())
	assert.Equal(t, 60, NewDate(0, 3, 1).DayNumber())
}

func TestParseTextRejectsWhatNoNodeSends(t *testing.T) {
	for kind, texts := range map[Kind][]string{
		Int:      {"", "1.5", "9223372036854775808"},
		Uint:     {"-1", "18446744073709551616"},
		Double:   {"x"},
		Numeric:  {"1x"},
		DateTime: {"2020-13-01", "2020-01-01 24:00:00", "2020-01-01 ", "2020-01-01 00:00:00.1234567"},
		Time:     {"1:00:00", "10:60:00", "10:00:00."},
	} {
		for _, text := range texts {
			assert.Error(t, NewVector(Type{Kind: kind}, 1).ParseText(0, []byte(text)), "%s as %s", text, kind)
		}
	}
}
