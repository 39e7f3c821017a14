package functions

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("DATE_ADD", 2, 2, shiftDate(0, 1, +1))
	define("DATE_SUB", 2, 2, shiftDate(0, 1, -1))
	define("TIMESTAMPADD", 2, 2, shiftDate(1, 0, +1))
	define("DATEDIFF", 2, 2, func(r *Request) (*Call, error) {
		return betweenDates(r, func(a, b types.Moment) int64 { return int64(a.DayNumber() - b.DayNumber()) })
	})
	define("TIMESTAMPDIFF", 2, 2, resolveTimestampDiff)
}

func (r *row) dateOverflow(field string) {
	r.ctx.warn(mysql.ER_DATETIME_FUNCTION_OVERFLOW, "Datetime function: %s field overflow", field)
	r.setNull()
}

// A shift adds the interval in one argument to the date in another.
type shift struct {
	date, amount int
	sign         int64
	unit         intervalUnit
	settings     *Settings
}

func shiftDate(date, amount int, sign int64) resolver {
	return func(r *Request) (*Call, error) {
		unit, ok := intervalUnits[r.Option]
		if !ok {
			return nil, ErrNoKernel
		}
		s, args := shift{date, amount, sign, unit, r.Settings}, r.types()
		from := args[date]
		scale := max(from.Scale, unit.scale(args[amount]))
		args[amount] = unit.amountType(args[amount])
		switch {
		case from.Kind == types.Time && unit.hasClock() && unit.first != days:
			return strict(types.Type{Kind: types.Time, Scale: scale}, args, eachRow(s.ofTime))
		case !readsAsDate(from) || !r.Settings.Collation.KeepsASCII():
			return nil, ErrNoKernel
		case from.Kind == types.Date && r.Option == "DAY" && args[amount].Kind == types.Int:
			return strict(types.Type{Kind: types.Date}, args, s.newDayAdder)
		case from.Kind == types.Date && !unit.hasClock():
			return strict(types.Type{Kind: types.Date}, args, eachRow(s.ofDate))
		case from.Kind.HasDate():
			return strict(types.Type{Kind: types.DateTime, Scale: scale}, args, eachRow(s.ofDate))
		}
		longest := textLength(types.Type{Kind: types.DateTime, Scale: types.MaxFraction})
		return strict(connectionText(longest, r.Settings), args, eachRow(s.ofText))
	}
}

// newDayAdder is the kernel for the commonest case, whole days on a DATE.
func (s shift) newDayAdder() Kernel {
	return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
		dates, amounts, results := args[s.date].Ints, args[s.amount].Ints, out.Ints
		dateMask, amountMask := args[s.date].Slot(-1), args[s.amount].Slot(-1)
		for _, i := range rows {
			date := types.Moment(dates[i&dateMask])
			// A sum that wraps round lands far outside the range too.
			n := int64(date.DayNumber()) + s.sign*amounts[i&amountMask]
			if uint64(n) <= types.MaxDayNumber && !date.HasZeroPart() {
				results[i] = int64(types.DateOfDayNumber(int(n)))
			} else {
				s.ofDate(&row{ctx: ctx, out: out, args: args, i: i})
			}
		}
		return nil
	}
}

// apply makes the row NULL if it reports false.
func (s shift) apply(r *row) (m types.Moment, hasClock, ok bool) {
	m, hasClock, ok = r.readMoment(s.date, realDate, s.settings)
	if !ok {
		r.setNull()
		return m, hasClock, false
	}
	amount, ok := r.readInterval(s.amount, s.unit)
	if !ok {
		r.dateOverflow("date_add_interval")
		return m, hasClock, false
	}
	if s.unit.countsMonths() {
		m, ok = addMonths(m, s.sign*amount)
	} else {
		m, ok = addMicros(m, s.sign*amount)
	}
	if !ok {
		r.dateOverflow("datetime")
	}
	return m, hasClock || s.unit.hasClock(), ok
}

func addMonths(m types.Moment, count int64) (types.Moment, bool) {
	total := int64(12*m.Year()+m.Month()-1) + count
	if total < 0 || total >= 12*10_000 {
		return 0, false
	}
	year, month := int(total/12), int(total%12)+1
	return types.NewDate(year, month, min(m.Day(), types.DaysInMonth(year, month))).At(m.Clock()), true
}

func sinceYearZero(m types.Moment) int64 { return int64(m.DayNumber())*types.Day + m.Clock() }

func addMicros(m types.Moment, micros int64) (types.Moment, bool) {
	total := sinceYearZero(m) + micros
	if total < 0 || total/types.Day > types.MaxDayNumber {
		return 0, false
	}
	return types.DateOfDayNumber(int(total / types.Day)).At(total % types.Day), true
}

func (s shift) ofDate(r *row) {
	m, _, _ := s.apply(r)
	r.setInt(int64(m))
}

// ofText gives a string that has only as many parts as its value needs.
func (s shift) ofText(r *row) {
	switch m, hasClock, ok := s.apply(r); {
	case !ok:
	case !hasClock:
		r.setBuilt(m.AppendDate(r.scratch[:0]))
	case m.Clock()%types.Second == 0:
		r.setBuilt(m.AppendDateTime(r.scratch[:0], 0))
	default:
		r.setBuilt(m.AppendDateTime(r.scratch[:0], types.MaxFraction))
	}
}

func (s shift) ofTime(r *row) {
	amount, ok := r.readInterval(s.amount, s.unit)
	micros := r.int(s.date) + s.sign*amount
	r.setInt(micros)
	if !ok || max(micros, -micros) > types.MaxTime {
		r.dateOverflow("time")
	}
}

func betweenDates(r *Request, distance func(a, b types.Moment) int64) (*Call, error) {
	s := r.Settings
	if !r.takesDates(2) {
		return nil, ErrNoKernel
	}
	return strict(types.IntType, r.types(), eachRow(func(r *row) {
		if a, _, ok := r.readMoment(0, realDate, s); !ok {
			r.setNull()
		} else if b, _, ok := r.readMoment(1, realDate, s); !ok {
			r.setNull()
		} else {
			r.setInt(distance(a, b))
		}
	}))
}

func resolveTimestampDiff(r *Request) (*Call, error) {
	unit, ok := intervalUnits[r.Option]
	if !ok || unit.first != unit.last {
		return nil, ErrNoKernel
	}
	size := int64(fieldSizes[unit.first])
	if unit.countsMonths() {
		return betweenDates(r, func(from, to types.Moment) int64 { return wholeMonths(from, to) / size })
	}
	return betweenDates(r, func(from, to types.Moment) int64 {
		return (sinceYearZero(to) - sinceYearZero(from)) / size
	})
}

func wholeMonths(from, to types.Moment) int64 {
	if to < from {
		return -wholeMonths(to, from)
	}
	intoMonth := func(m types.Moment) int64 { return int64(m.Day())*types.Day + m.Clock() }
	return int64(12*(to.Year()-from.Year())+to.Month()-from.Month()) - truth(intoMonth(to) < intoMonth(from))
}
