package functions

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("YEAR", 1, 1, ofDate(anyDate, types.Moment.Year))
	define("QUARTER", 1, 1, ofDate(anyDate, quarter))
	define("MONTH", 1, 1, ofDate(anyDate, types.Moment.Month))
	define("DAY", 1, 1, ofDate(anyDate, types.Moment.Day))
	alias(scalars, "DAY", "DAYOFMONTH")
	define("TO_DAYS", 1, 1, ofDate(realDate, types.Moment.DayNumber))
	define("WEEKDAY", 1, 1, ofDate(realDate, weekday))
	define("DAYOFWEEK", 1, 1, ofDate(realDate, func(m types.Moment) int { return (weekday(m)+1)%7 + 1 }))
	define("DAYOFYEAR", 1, 1, ofDate(realDate, dayOfYear))

	define("HOUR", 1, 1, ofTime(func(micros int64) int64 { return max(micros, -micros) / types.Hour }))
	define("MINUTE", 1, 1, ofTime(func(micros int64) int64 { return max(micros, -micros) / types.Minute % 60 }))
	define("SECOND", 1, 1, ofTime(func(micros int64) int64 { return max(micros, -micros) / types.Second % 60 }))
	define("MICROSECOND", 1, 1, ofTime(func(micros int64) int64 { return max(micros, -micros) % types.Second }))
	define("TIME_TO_SEC", 1, 1, ofTime(func(micros int64) int64 { return micros / types.Second }))

	define("EXTRACT", 1, 1, resolveExtract)
	define("LAST_DAY", 1, 1, resolveLastDay)
	define("FROM_DAYS", 1, 1, func(r *Request) (*Call, error) {
		return strict(types.Type{Kind: types.Date}, r.each(asInteger), eachRow(fromDays))
	})
}

func quarter(m types.Moment) int { return (m.Month() + 2) / 3 }

// weekday counts from 0 for Monday.
func weekday(m types.Moment) int { return (m.DayNumber() + 5) % 7 }

func dayOfYear(m types.Moment) int {
	return m.DayNumber() - types.NewDate(m.Year(), 1, 1).DayNumber() + 1
}

// takesDates reports whether the first n arguments can be read as dates.
func (r *Request) takesDates(n int) bool {
	for _, arg := range r.Args[:n] {
		if !readsAsDate(arg.Type) {
			return false
		}
	}
	return true
}

func ofDate(rules dateRules, part func(types.Moment) int) resolver {
	return func(r *Request) (*Call, error) {
		s := r.Settings
		if !r.takesDates(1) {
			return nil, ErrNoKernel
		}
		result := integerType(7, false)
		if r.Name == "YEAR" {
			result = types.Type{Kind: types.Uint, Length: 4}
		}
		if r.Args[0].Type.Kind.HasDate() && rules == anyDate {
			return strict(result, r.types(), eachSpan(func(out, dates, _ []int64) int {
				for i, date := range dates {
					out[i] = int64(part(types.Moment(date)))
				}
				return len(dates)
			}, nil))
		}
		return strict(result, r.types(), eachRow(func(r *row) {
			if m, _, ok := r.readMoment(0, rules, s); ok {
				r.setInt(int64(part(m)))
			} else {
				r.setNull()
			}
		}))
	}
}

func ofTime(part func(micros int64) int64) resolver {
	return func(r *Request) (*Call, error) {
		s := r.Settings
		if !r.takesDates(1) && r.Args[0].Type.Kind != types.Time {
			return nil, ErrNoKernel
		}
		return strict(integerType(15, false), r.types(), eachRow(func(r *row) {
			if micros, ok := r.readTime(0, s); ok {
				r.setInt(part(micros))
			} else {
				r.setNull()
			}
		}))
	}
}

func resolveExtract(r *Request) (*Call, error) {
	switch r.Option {
	case "YEAR":
		return ofDate(anyDate, types.Moment.Year)(r)
	case "QUARTER", "MONTH", "DAY":
		return scalars[r.Option].resolve(r)
	case "YEAR_MONTH":
		return ofDate(anyDate, func(m types.Moment) int { return 100*m.Year() + m.Month() })(r)
	}
	unit, ok := intervalUnits[r.Option]
	if !ok || unit.first == weeks || unit.first == days && !r.Args[0].Type.Kind.HasDate() {
		return nil, ErrNoKernel // weeks depend on default_week_format
	}
	if unit.first == days {
		return ofDate(anyDate, func(m types.Moment) int { return int(unit.digitsOf(int64(m.Day()), m.Clock())) })(r)
	}
	return ofTime(func(micros int64) int64 { return (micros>>63 | 1) * unit.digitsOf(0, max(micros, -micros)) })(r)
}

// digitsOf writes the unit's fields side by side, as in DDHHMM.
func (u intervalUnit) digitsOf(day, clock int64) (n int64) {
	values := [...]int64{
		days: day, hours: clock / types.Hour, minutes: clock / types.Minute % 60,
		seconds: clock / types.Second % 60, microseconds: clock % types.Second,
	}
	for field := u.first; field <= u.last; field++ {
		n *= 100
		if field == microseconds {
			n *= 10_000
		}
		n += values[field]
	}
	return n
}

func resolveLastDay(r *Request) (*Call, error) {
	s := r.Settings
	if !r.takesDates(1) {
		return nil, ErrNoKernel
	}
	return strict(types.Type{Kind: types.Date}, r.types(), eachRow(func(r *row) {
		switch m, _, ok := r.readMoment(0, anyDate, s); {
		case !ok:
			r.setNull()
		case m.Month() == 0:
			r.ctx.warn(mysql.ER_TRUNCATED_WRONG_VALUE, "Incorrect datetime value: '%s'", r.shown(0))
			r.setNull()
		default:
			r.setInt(int64(types.NewDate(m.Year(), m.Month(), types.DaysInMonth(m.Year(), m.Month()))))
		}
	}))
}

func fromDays(r *row) {
	const endOfConversion = 3652500
	switch n := r.int(0); {
	case n < 0 || n >= endOfConversion:
		r.setInt(0)
	case n > types.MaxDayNumber:
		r.dateOverflow("from_days")
	default:
		r.setInt(int64(types.DateOfDayNumber(int(n))))
	}
}
