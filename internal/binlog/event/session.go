package event

import (
	"slices"
	"strings"
)

// Session is the settings under which a replica must run a schema change.
type Session struct {
	// SQLMode is as the variable spells it.
	SQLMode, TimeZone string
	// These are ids of collations. Client is that of the statement's character set.
	Client, Connection, Server, ForUtf8mb4 uint16
	Increment, Offset                      uint16
	// Microseconds is the fraction of the statement's time.
	Microseconds                                     uint64
	ForeignKeyChecks, UniqueChecks, ExplicitDefaults bool
}

// sqlModes has the name of each bit of sql_mode. A dash is a bit that is no longer used.
var sqlModes = strings.Fields(`REAL_AS_FLOAT PIPES_AS_CONCAT ANSI_QUOTES IGNORE_SPACE - ONLY_FULL_GROUP_BY
	NO_UNSIGNED_SUBTRACTION NO_DIR_IN_CREATE - - - - - - - - - - ANSI NO_AUTO_VALUE_ON_ZERO NO_BACKSLASH_ESCAPES
	STRICT_TRANS_TABLES STRICT_ALL_TABLES NO_ZERO_IN_DATE NO_ZERO_DATE ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO
	TRADITIONAL - HIGH_NOT_PRECEDENCE NO_ENGINE_SUBSTITUTION PAD_CHAR_TO_FULL_LENGTH TIME_TRUNCATE_FRACTIONAL`)

// The codes of a query event's variables.
const (
	optionsCode, sqlModeCode, autoIncrementCode, collationsCode, timeZoneCode = 0, 1, 3, 4, 5
	microsecondsCode, explicitDefaultsCode, utf8mb4Code                       = 13, 16, 18
)

// Variables returns the settings as [Query.Variables] has them.
func (s Session) Variables() []byte {
	const noForeignKeyChecks, noUniqueChecks = 26, 27
	options := uint32(flag(!s.ForeignKeyChecks))<<noForeignKeyChecks | uint32(flag(!s.UniqueChecks))<<noUniqueChecks
	var mode uint64
	for name := range strings.SplitSeq(s.SQLMode, ",") {
		if bit := slices.Index(sqlModes, name); bit >= 0 {
			mode |= 1 << bit
		}
	}
	numbers := func(code byte, values ...uint16) []byte {
		encoded := []byte{code}
		for _, value := range values {
			encoded = le.AppendUint16(encoded, value)
		}
		return encoded
	}
	return slices.Concat(
		le.AppendUint32([]byte{optionsCode}, options),
		le.AppendUint64([]byte{sqlModeCode}, mode),
		numbers(autoIncrementCode, s.Increment, s.Offset),
		numbers(collationsCode, s.Client, s.Connection, s.Server),
		append([]byte{timeZoneCode, byte(len(s.TimeZone))}, s.TimeZone...),
		le.AppendUint64([]byte{microsecondsCode}, s.Microseconds)[:1+3],
		[]byte{explicitDefaultsCode, flag(s.ExplicitDefaults)},
		numbers(utf8mb4Code, s.ForUtf8mb4))
}
