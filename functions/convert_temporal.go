package functions

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// fractionUnits are the microseconds in the last digit of each scale.
var fractionUnits = [...]int64{1_000_000, 100_000, 10_000, 1000, 100, 10, 1}

func roundMicros(micros int64, scale uint8) int64 {
	unit := fractionUnits[scale]
	if micros < 0 {
		return -((unit/2 - micros) / unit * unit)
	}
	return (micros + unit/2) / unit * unit
}

// atClock returns the moment of a date at a clock that may have run into the next day.
func atClock(date types.Moment, clock int64) (types.Moment, bool) {
	if clock < types.Day {
		return date.At(clock), true
	}
	next := date.DayNumber() + 1
	return types.DateOfDayNumber(next), !date.HasZeroPart() && next <= types.MaxDayNumber
}

func roundMoment(m types.Moment, scale uint8) (types.Moment, bool) {
	return atClock(m, roundMicros(m.Clock(), scale))
}

// fit drops the digits beyond a scale as the sql_mode says.
func (s *Settings) fit(micros int64, scale uint8) int64 {
	if s.Mode.Has(TimeTruncateFractional) {
		return micros - micros%fractionUnits[scale]
	}
	return roundMicros(micros, scale)
}

// readsAsDate reports whether readMoment takes the type.
func readsAsDate(t types.Type) bool {
	return t.Kind != types.Time && t.Kind != types.Year && t.Kind != types.Bit && t.Kind < types.JSON
}

// dateRules say which dates that are not in the calendar a function accepts.
type dateRules struct {
	zeroDate, zeroPart bool
	// truncates says that digits beyond microseconds are dropped rather than rounded.
	truncates bool
}

var (
	anyDate  = dateRules{zeroDate: true, zeroPart: true}
	realDate = dateRules{}
)

func (s *Settings) castRules() dateRules {
	return dateRules{zeroDate: !s.Mode.Has(NoZeroDate), zeroPart: !s.Mode.Has(NoZeroInDate)}
}

func (rules dateRules) allow(m types.Moment) bool {
	if m.Date() == 0 {
		return rules.zeroDate
	}
	return rules.zeroPart || !m.HasZeroPart()
}

// readMoment reads argument n as a date. If it is not a valid date, readMoment warns and reports false.
func (r *row) readMoment(n int, rules dateRules, s *Settings) (m types.Moment, hasClock, ok bool) {
	if kind := r.args[n].Type.Kind; kind.HasDate() {
		m = types.Moment(r.int(n))
		return m, kind != types.Date, rules.allow(m)
	}
	var t reading
	if r.args[n].Type.Kind.IsText() {
		t = readDateText(r.asciiText(n))
		rules.zeroDate = rules.zeroDate && !s.Mode.Has(NoZeroDate)
		rules.truncates = s.Mode.Has(TimeTruncateFractional)
	} else if whole, fraction, negative := r.splitNumber(n); negative {
		t = unreadable
	} else {
		t = readDateNumber(whole)
		if t.hasClock {
			t.clock, t.roundUp = t.clock+fraction.clock, fraction.roundUp
		}
	}
	ok = !t.invalid && rules.allow(t.date) &&
		(t.date.HasZeroPart() || t.date.IsRealDay() || s.Mode.Has(AllowInvalidDates))
	if ok {
		m, ok = atClock(t.date, t.clock+truth(t.roundUp && !rules.truncates))
	}
	if ok {
		r.warnDeprecated(t, n)
	}
	switch {
	case t.hasOffset:
		r.refuseOffset()
	case !ok:
		r.ctx.warn(mysql.ER_TRUNCATED_WRONG_VALUE, "Incorrect datetime value: '%s'", r.shown(n))
	case t.truncated && t.hasClock:
		r.warnTruncated("datetime", n)
	case t.truncated:
		r.warnTruncated("date", n)
	}
	return m, t.hasClock, ok
}

func (r *row) warnDeprecated(t reading, n int) {
	const wrongDelimiter, superfluousDelimiter = 4095, 4096
	switch d := t.deprecated; {
	case d.delimiter == 0:
	case d.instead == 0:
		r.ctx.warn(superfluousDelimiter, "Delimiter '%c' in position %d in datetime value '%s' at row 1 is "+
			"superfluous and is deprecated. Please remove.",
			d.delimiter, len(r.asciiText(n))-d.fromEnd, r.shown(n))
	default:
		r.ctx.warn(wrongDelimiter,
			"Delimiter '%c' in position %d in datetime value '%s' at row 1 is deprecated. Prefer the standard '%c'.",
			d.delimiter, len(r.asciiText(n))-d.fromEnd, r.shown(n), d.instead)
	}
}

// hasZoneOffset reports whether the argument is known to be a string like '2020-01-01 10:00:00+02:00'.
func (a Argument) hasZoneOffset() bool {
	return a.Value != nil && a.Type.Kind == types.String && readDateText(a.Value.Bytes).hasOffset
}

func (r *row) refuseOffset() {
	r.err = sqlerr.Unsupported("a time zone offset in a string that is read as a date across nodes")
}

// splitNumber returns the magnitude of a numeric argument as an integer and a fraction of a second.
func (r *row) splitNumber(n int) (whole int64, fraction reading, negative bool) {
	const nanosPerMicro, nanoDigits = 1000, 9
	var nanos int64
	switch r.args[n].Type.Kind.Storage() {
	case types.InInts:
		value := signed(r.int(n))
		return int64(min(value.size, math.MaxInt64)), fraction, value.negative
	case types.InFloats:
		integral, rest := math.Modf(math.Abs(r.float(n)))
		whole = nearestInteger(integral)
		nanos = min(int64(math.RoundToEven(rest*1e9)), 1e9-1)
		negative = r.float(n) < 0
	default:
		d, one, billion := r.decimal(n).Abs(), types.NewDecimal(1, 0), types.NewDecimal(1e9, 0)
		whole, _ = d.Int64(types.TowardZero)
		d.Mod(&d, &one)
		d = d.Round(nanoDigits, types.TowardZero)
		d.Mul(&d, &billion)
		nanos, _ = d.Int64(types.TowardZero)
		negative = r.decimal(n).Sign() < 0 && whole|nanos != 0
	}
	return whole, reading{clock: nanos / nanosPerMicro, roundUp: nanos%nanosPerMicro >= nanosPerMicro/2}, negative
}

// readTime reads argument n as a TIME. If it is not a valid TIME, readTime warns and reports false.
func (r *row) readTime(n int, s *Settings) (micros int64, ok bool) {
	var t reading
	switch kind := r.args[n].Type.Kind; {
	case kind == types.Time:
		return r.int(n), true
	case kind.HasDate():
		return types.Moment(r.int(n)).Clock(), true
	case kind.IsText():
		t = readTimeText(r.asciiText(n))
	default:
		t = readTimeNumber(r.splitNumber(n))
	}
	t.invalid = t.invalid || t.hasDate && !t.date.HasZeroPart() && !t.date.IsRealDay()
	r.warnDeprecated(t, n)
	if t.hasOffset {
		r.refuseOffset()
	} else if t.invalid || t.truncated {
		r.warnTruncated("time", n)
	}
	if t.roundUp && !s.Mode.Has(TimeTruncateFractional) {
		t.clock += t.clock>>63 | 1
	}
	return t.clock, !t.invalid
}

func readTimeNumber(whole int64, fraction reading, negative bool) reading {
	const largestTime, smallestDateTime = 8385959, 10_000_000_000
	t := unreadable
	if whole <= largestTime {
		clock, ok := clockOfNumber(whole)
		t = reading{clock: clock, invalid: !ok}
	} else if whole >= smallestDateTime && !negative {
		t = readDateNumber(whole)
	}
	t.clock, t.roundUp = t.clock+fraction.clock, fraction.roundUp
	return t.limited(negative)
}

func toTemporal(from, to types.Type, s *Settings) func() Kernel {
	switch {
	case from.Kind.IsTemporal() && from.Kind.HasDate() == to.Kind.HasDate() && from.Scale <= to.Scale &&
		(to.Kind != types.Date || from.Kind == types.Date):
		return copyArgument
	case to.Kind == types.Time && (from.Kind == types.Time || readsAsDate(from)):
		return eachRow(func(r *row) {
			if micros, ok := r.readTime(0, s); ok {
				fitted := max(min(s.fit(micros, to.Scale), types.MaxTime), -types.MaxTime)
				r.setInt(fitted)
				if fitted == 0 && micros < 0 {
					r.err = types.ErrNegativeZeroTime
				}
			} else {
				r.setNull()
			}
		})
	case to.Kind != types.Time && readsAsDate(from):
		return eachRow(func(r *row) { r.convertToDate(to, s) })
	}
	return nil
}

func (r *row) convertToDate(to types.Type, s *Settings) {
	rules := s.castRules()
	rules.truncates = to.Kind != types.Date && s.Mode.Has(TimeTruncateFractional)
	if r.args[0].Type.Kind.HasDate() {
		rules = anyDate
	}
	m, _, ok := r.readMoment(0, rules, s)
	if to.Kind == types.Date {
		m = m.Date()
	} else if ok {
		clock := s.fit(m.Clock(), to.Scale)
		carries := clock/types.Second != m.Clock()/types.Second
		ok = !carries || !m.HasZeroPart()
		if ok {
			m, ok = atClock(m, clock)
		}
	}
	switch {
	case ok:
		r.setInt(int64(m))
	case to.Has(types.ZeroIfInvalid):
		r.setInt(0)
	case to.Has(types.ErrorIfInvalid) && r.err == nil:
		name := "DATETIME"
		if int(to.Length) == dateDigits {
			name = "DATE"
		}
		r.err = sqlerr.New(mysql.ER_WRONG_VALUE, "Incorrect %s value: '%s'", name, r.shown(0))
	default:
		r.setNull()
	}
}
