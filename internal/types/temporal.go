package types

// Units of a TIME value, which counts microseconds.
const (
	Second int64 = 1_000_000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
	// MaxTime is 838:59:59, the limit of TIME in either direction.
	MaxTime = 839*Hour - Second
)

// MaxFraction is the most digits that seconds have after the point.
const MaxFraction = 6

// MaxDayNumber is the day number of 9999-12-31.
const MaxDayNumber = 3652424

// Moment is a DATE, DATETIME or TIMESTAMP as a vector's Ints hold it: its fields packed so that
// integer order is time order. Zero months and days are kept.
type Moment int64

const (
	secondShift = 20
	minuteShift = secondShift + 6
	hourShift   = minuteShift + 6
	dayShift    = hourShift + 5
	monthShift  = dayShift + 5
	yearShift   = monthShift + 4
)

// NewDate returns midnight of a day.
func NewDate(year, month, day int) Moment {
	return Moment(year)<<yearShift | Moment(month)<<monthShift | Moment(day)<<dayShift
}

// Year returns 0 to 9999.
func (m Moment) Year() int { return int(m >> yearShift) }

// Month returns 0 to 12.
func (m Moment) Month() int { return int(m >> monthShift & 15) }

// Day returns 0 to 31.
func (m Moment) Day() int { return int(m >> dayShift & 31) }

// Date returns midnight of the same day.
func (m Moment) Date() Moment { return m >> dayShift << dayShift }

// Clock returns the microseconds since midnight.
func (m Moment) Clock() int64 {
	n := int64(m)
	return (n>>hourShift&31)*Hour + (n>>minuteShift&63)*Minute + (n>>secondShift&63)*Second + n&(1<<secondShift-1)
}

// At returns the same day at the given microseconds since midnight, which are less than a Day.
func (m Moment) At(clock int64) Moment {
	seconds := clock / Second
	return m.Date() | Moment(seconds/3600<<hourShift|seconds/60%60<<minuteShift|seconds%60<<secondShift|clock%Second)
}

// HasZeroPart reports whether the month or the day is zero.
func (m Moment) HasZeroPart() bool { return m.Month() == 0 || m.Day() == 0 }

// IsRealDay reports whether the calendar has the day.
func (m Moment) IsRealDay() bool {
	return !m.HasZeroPart() && m.Day() <= DaysInMonth(m.Year(), m.Month())
}

// IsLeapYear follows MySQL, for which the year 0 is not one.
func IsLeapYear(year int) bool { return year&3 == 0 && (year%100 != 0 || year%400 == 0 && year != 0) }

// DaysInMonth returns the length of a month, numbered from 1.
func DaysInMonth(year, month int) int {
	if month == 2 && IsLeapYear(year) {
		return 29
	}
	return int(monthLengths[month])
}

var monthLengths = [...]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// Day numbers are computed in years that begin in March, which puts the leap day last.
const (
	marchOfYearZero = 60
	daysIn400Years  = 146097
	daysIn4Years    = 1461
)

// DayNumber counts days as TO_DAYS does, from 1 for 0000-01-01.
func (m Moment) DayNumber() int {
	year, month := uint32(m.Year()), uint32(m.Month())
	if month <= 2 {
		if year == 0 {
			return max(31*(int(month)-1)+m.Day(), 0)
		}
		year, month = year-1, month+12
	}
	centuries := year / 100
	return int(daysIn4Years*year/4-centuries+centuries/4+(153*(month-3)+2)/5) + m.Day() - 1 + marchOfYearZero
}

// DateOfDayNumber is the inverse of DayNumber from the year 1 to 9999. Like FROM_DAYS, it gives the
// zero date before that.
func DateOfDayNumber(n int) Moment {
	if n <= 365 {
		return 0
	}
	quarters := 4*uint32(n-marchOfYearZero) + 3
	century := quarters / daysIn400Years
	quarters = quarters%daysIn400Years | 3
	year, dayOfYear := 100*century+quarters/daysIn4Years, quarters%daysIn4Years/4
	month := (5*dayOfYear + 2) / 153
	day := dayOfYear - (153*month+2)/5 + 1
	month += 3
	if month > 12 {
		year, month = year+1, month-12
	}
	return NewDate(int(year), int(month), int(day))
}

// AppendDate appends YYYY-MM-DD.
func (m Moment) AppendDate(dst []byte) []byte {
	dst = appendTwoDigits(appendTwoDigits(dst, m.Year()/100), m.Year()%100)
	dst = appendTwoDigits(append(dst, '-'), m.Month())
	return appendTwoDigits(append(dst, '-'), m.Day())
}

// AppendDateTime appends the date and the time of day, with scale digits after the point.
func (m Moment) AppendDateTime(dst []byte, scale int) []byte {
	return AppendTime(append(m.AppendDate(dst), ' '), m.Clock(), scale)
}

// AppendTime appends a TIME with scale digits after the point.
func AppendTime(dst []byte, micros int64, scale int) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	dst = AppendPadded(dst, uint64(micros/Hour), 2)
	dst = appendTwoDigits(append(dst, ':'), int(micros/Minute%60))
	dst = appendTwoDigits(append(dst, ':'), int(micros/Second%60))
	scale = min(scale, MaxFraction)
	if scale > 0 {
		dst = AppendPadded(append(dst, '.'), uint64(micros%Second)/powersOfTen[MaxFraction-scale], scale)
	}
	return dst
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// ParseMoment reads the form that MySQL prints: YYYY-MM-DD, then perhaps a space and a time of day.
func ParseMoment(text []byte) (Moment, bool) {
	const dateLength = len("YYYY-MM-DD")
	if len(text) < dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	year, okYear := parseDigits(text[:4])
	month, okMonth := parseDigits(text[5:7])
	day, okDay := parseDigits(text[8:10])
	if !okYear || !okMonth || !okDay || month > 12 || day > 31 {
		return 0, false
	}
	date := NewDate(int(year), int(month), int(day))
	if len(text) == dateLength {
		return date, true
	}
	clock, ok := ParseTime(text[dateLength+1:])
	if !ok || text[dateLength] != ' ' || text[dateLength+1] == '-' || clock >= Day {
		return 0, false
	}
	return date.At(clock), true
}

// ParseTime reads the form that MySQL prints: [-]HH:MM:SS[.ffffff], with two or three digits of hours.
func ParseTime(text []byte) (int64, bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	digits, rest := leadingDigits(text)
	if len(digits) < 2 || len(digits) > 3 || len(rest) < len(":MM:SS") || rest[0] != ':' || rest[3] != ':' {
		return 0, false
	}
	hours, _ := parseDigits(digits)
	minutes, okMinutes := parseDigits(rest[1:3])
	seconds, okSeconds := parseDigits(rest[4:6])
	micros := int64(hours)*Hour + int64(minutes)*Minute + int64(seconds)*Second
	rest = rest[6:]
	if len(rest) > 0 {
		fraction, ok := parseDigits(rest[1:])
		if !ok || rest[0] != '.' || len(rest) > 1+MaxFraction {
			return 0, false
		}
		micros += int64(fraction * powersOfTen[1+MaxFraction-len(rest)])
	}
	return sign * micros, okMinutes && okSeconds && minutes < 60 && seconds < 60
}
