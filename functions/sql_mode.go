package functions

import "strings"

// SQLMode is the part of sql_mode that changes how Shoal reads or computes a statement.
type SQLMode uint32

// The modes that Shoal looks at.
const (
	ANSIQuotes SQLMode = 1 << iota
	NoBackslashEscapes
	PipesAsConcat
	HighNotPrecedence
	IgnoreSpace
	RealAsFloat
	NoUnsignedSubtraction
	ErrorForDivisionByZero
	NoZeroDate
	NoZeroInDate
	AllowInvalidDates
	TimeTruncateFractional
	PadCharToFullLength
	NoAutoValueOnZero
	StrictTables
)

var modeNames = map[string]SQLMode{
	"ANSI_QUOTES":                ANSIQuotes,
	"NO_BACKSLASH_ESCAPES":       NoBackslashEscapes,
	"PIPES_AS_CONCAT":            PipesAsConcat,
	"HIGH_NOT_PRECEDENCE":        HighNotPrecedence,
	"IGNORE_SPACE":               IgnoreSpace,
	"REAL_AS_FLOAT":              RealAsFloat,
	"NO_UNSIGNED_SUBTRACTION":    NoUnsignedSubtraction,
	"ERROR_FOR_DIVISION_BY_ZERO": ErrorForDivisionByZero,
	"NO_ZERO_DATE":               NoZeroDate,
	"NO_ZERO_IN_DATE":            NoZeroInDate,
	"ALLOW_INVALID_DATES":        AllowInvalidDates,
	"TIME_TRUNCATE_FRACTIONAL":   TimeTruncateFractional,
	"PAD_CHAR_TO_FULL_LENGTH":    PadCharToFullLength,
	"NO_AUTO_VALUE_ON_ZERO":      NoAutoValueOnZero,
	"STRICT_TRANS_TABLES":        StrictTables,
	"STRICT_ALL_TABLES":          StrictTables,
}

// ParseSQLMode reads the value of @@sql_mode, in which a node has expanded combinations like ANSI.
func ParseSQLMode(text string) SQLMode {
	var mode SQLMode
	for name := range strings.SplitSeq(text, ",") {
		mode |= modeNames[name]
	}
	return mode
}

// Has reports whether the mode is on.
func (m SQLMode) Has(mode SQLMode) bool { return m&mode != 0 }
