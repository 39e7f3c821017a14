package kernels

import (
	"math"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// A kernelCase tries each of some functions, with each option, on each combination of samples.
type kernelCase struct {
	// names and options are separated by commas.
	names, options string
	// args lists samples for each argument, as oracle.samples reads them.
	args []string
}

func tryKernels(names string, args ...string) kernelCase { return kernelCase{names: names, args: args} }

func (c kernelCase) with(options string) kernelCase {
	c.options = options
	return c
}

const (
	anySample   = "* #"
	someNumbers = "int big unsigned double money numeral =2 =NULL"
	someCounts  = "tiny =2 =-1 =NULL"
	someTexts   = "text exact latin bytes int ='a' ='é'"
	someDates   = "date datetime timestamp when int big wide double enum ='2020-01-31' =NULL"
	fewOfEach   = "tiny unsigned double money date text ='a' =1 =NULL"

	simpleUnits   = "YEAR,QUARTER,MONTH,WEEK,DAY,HOUR,MINUTE,SECOND,MICROSECOND"
	compoundUnits = "YEAR_MONTH,DAY_HOUR,DAY_MINUTE,DAY_SECOND,DAY_MICROSECOND,HOUR_MINUTE,HOUR_SECOND,HOUR_MICROSECOND," +
		"MINUTE_SECOND,MINUTE_MICROSECOND,SECOND_MICROSECOND"
)

// modeCases are those whose answers depend on the session's settings.
var modeCases = []kernelCase{
	tryKernels("-,/,DIV,%", someNumbers, someNumbers),
	tryKernels("CAST", anySample).with("DATE,DATETIME(0),DATETIME(6),TIME(0),TIME(6),CHAR"),
	tryKernels("DATE,YEAR,TO_DAYS,LAST_DAY,HOUR", someDates),
	tryKernels("=,<", "date datetime", "when ='0000-00-00' ='2020-00-10' ='2020-02-30' ='2020-1-31'"),
	tryKernels("LIKE", "text bytes", "text bytes"),
}

var kernelCases = append([]kernelCase{
	tryKernels("+,/,<,IFNULL", "*", anySample),
	tryKernels("=", anySample, anySample),
	tryKernels("-,DIV,%,MOD", "tiny big unsigned fixed double money wide huge time numeral =3",
		"tiny big unsigned float money wide huge date =NULL"),
	// Not wide times huge: there MySQL drops digits before the point, a fault that Shoal does not copy.
	tryKernels("*", "tiny big unsigned fixed double money time numeral =3",
		"tiny big unsigned float money wide huge date =NULL"),
	tryKernels("*", "wide", "wide"),
	tryKernels("*", "huge", "huge"),
	tryKernels("<>,<=,>,>=,<=>,NULLIF,GREATEST,LEAST,STRCMP", "big unsigned fixed money date time text general json =1",
		"int double wide datetime time text enum json ='a' =NULL"),
	tryKernels("&,|,^,<<,>>,AND,OR,XOR", someNumbers, someNumbers),
	tryKernels("NEGATE,~,NOT,BIT_COUNT,IS NULL,IS TRUE,IS FALSE,ANY_VALUE,ABS,SIGN,CEIL,CEILING,FLOOR,ROUND,SQRT,DEGREES,RADIANS", anySample),
	tryKernels("ROUND,TRUNCATE", "int big unsigned float fixed double money wide huge numeral",
		"tiny unsigned =1 =-1 =20 =-18 =NULL"),
	tryKernels("AND,OR", "tiny", "tiny", "tiny =NULL"),
	tryKernels("BETWEEN,IN", fewOfEach+" year", "tiny money date ='a' =1 =NULL", "unsigned double ='2020-01-31' =20"),
	tryKernels("IN", anySample, "=1 ='a'", "=2 ='2020-01-31'", "=3 =NULL", "=20", "=0"),
	tryKernels("IN", "text general latin date enum json", "='a'", "='é'", "='2020-01-31'", "='12' =NULL"),
	tryKernels("BETWEEN,IN", "date datetime", "when date ='2020-01-31'", "='2020-02-29T12:00:00' ='x'"),
	tryKernels("BETWEEN,IN", "big huge money", "='1.1' ='9007199254740992'",
		"='9007199254740992' ='9999999999999999999999999'"),
	tryKernels("IF", anySample, "=1", "=2"),
	tryKernels("IF", "=1 =0", fewOfEach+" float json", fewOfEach+" latin datetime"),
	tryKernels("CASE", "tiny", "money ='a'", "tiny", "=1 =NULL", "=2 =NULL"),
	tryKernels("CASE OF", fewOfEach, fewOfEach, "=1", "=1 ='a' ='2020-01-31'", "=2", "=NULL"),
	tryKernels("COALESCE", "tiny text =NULL", "money latin =NULL", "unsigned general ='a'"),
	tryKernels("BENCHMARK", "tiny fixed =2 =NULL", "=1"),
	tryKernels("CAST", anySample).with(
		"SIGNED,UNSIGNED,DECIMAL(10;2),DECIMAL(65;30),DOUBLE,FLOAT,YEAR,JSON,DATETIME(2),TIME(1),CHAR(2),BINARY,BINARY(3)"),
	tryKernels("CONVERT USING", anySample).with("latin1,ascii,cp1251,utf16"),
	tryKernels("COLLATE", "text latin enum ='a'").with("utf8mb4_bin,latin1_bin"),

	tryKernels("CONCAT", anySample, "text general exact latin bytes int ='é' =NULL"),
	tryKernels("CONCAT", "*", "utf16"),
	tryKernels("CONCAT_WS", "text ='a' =NULL", someTexts, "tiny =NULL"),
	tryKernels("LIKE", "text general exact unicode latin bytes int date enum json",
		"text general exact unicode latin bytes #"),
	tryKernels("LIKE", "text", "text ='a%' ='aa%'", "='a' ='|'"),
	tryKernels("UPPER,UCASE,LOWER,LCASE,REVERSE,LENGTH,OCTET_LENGTH,BIT_LENGTH,CHAR_LENGTH,CHARACTER_LENGTH,ASCII,TRIM,LTRIM,RTRIM", anySample),
	tryKernels("MD5,SHA,SHA1,CRC32,HEX,UNHEX", anySample),
	tryKernels("SHA2", someTexts, "=0 =224 =256 =384 =512"),
	tryKernels("AES_ENCRYPT,AES_DECRYPT", someTexts, "text bytes ='goodbye' ='a-password-longer-than-any-key-of-AES'"),
	tryKernels("LEFT,RIGHT,SUBSTRING,SUBSTR", someTexts, someCounts+" big unsigned money"),
	tryKernels("SUBSTRING,MID", someTexts, someCounts, someCounts+" unsigned"),
	tryKernels("REPEAT", someTexts, someCounts+" =9223372036854775807"),
	tryKernels("SPACE", someCounts+" unsigned"),
	tryKernels("LPAD,RPAD", someTexts, someCounts+" =9223372036854775807", "text ='ab' =1"),
	tryKernels("REPLACE", someTexts, someTexts, "='' ='é' ='bb' =NULL"),
	tryKernels("SUBSTRING_INDEX", someTexts+" ='aaa'", "text ='a' ='aa'", someCounts),
	tryKernels("TRIM", someTexts, someTexts).with("BOTH,LEADING,TRAILING"),
	tryKernels("INSTR,LOCATE", someTexts+" general", someTexts+" general"),
	tryKernels("LOCATE", "text ='b'", "text exact", someCounts),

	tryKernels("QUARTER,MONTH,DAY,DAYOFMONTH,WEEKDAY,DAYOFWEEK,DAYOFYEAR,MINUTE,SECOND,MICROSECOND,TIME_TO_SEC",
		someDates+" time"),
	tryKernels("JSON_ARRAY", anySample),
	tryKernels("JSON_OBJECT", someTexts+" =NULL", fewOfEach),
	tryKernels("FROM_DAYS", "tiny int big =365 =366 =730179 =3652424 =3652425 =3652500"),
	tryKernels("EXTRACT", someDates+" time").with(simpleUnits + "," + compoundUnits),
	tryKernels("DATE_ADD,DATE_SUB", "date datetime when int", "tiny int big unsigned money numeral").with(simpleUnits),
	tryKernels("DATE_ADD,DATE_SUB", "time", "tiny int money").with(simpleUnits),
	tryKernels("DATE_ADD", "date datetime time", "tiny money numeral").with(compoundUnits),
	tryKernels("TIMESTAMPADD", "tiny", "date when").with("MONTH,DAY,SECOND"),
	tryKernels("DATEDIFF", someDates, "date datetime ='2020-01-31'"),
	tryKernels("TIMESTAMPDIFF", "date datetime when", "date datetime").with(simpleUnits),
	tryKernels("DATE_FORMAT", someDates, "='%Y-%m-%d' ='%y%c%e|%H%k%h%I%l%i%s%S%f%T%p%%é%'"),
}, modeCases...)

// castTarget returns the type that an option of CAST, CONVERT USING or COLLATE names.
func castTarget(function, option string) types.Type {
	text := func(length int, c types.Collation) types.Type { return types.StringType(length, c, types.Implicit) }
	if c, ok := types.DefaultCollation(option); ok && function != "CAST" {
		return text(math.MaxUint32, c)
	} else if c, ok := types.CollationByName(option); ok && function != "CAST" {
		return text(math.MaxUint32, c)
	}
	if name, scale, ok := strings.Cut(option, "TIME("); ok {
		return types.Type{
			Kind: map[string]types.Kind{"": types.Time, "DATE": types.DateTime}[name], Scale: scale[0] - '0',
		}
	}
	return map[string]types.Type{
		"SIGNED": types.IntType, "UNSIGNED": types.UintType, "DOUBLE": types.DoubleType, "FLOAT": {Kind: types.Float},
		"DECIMAL(10,2)": types.DecimalType(10, 2), "DECIMAL(65,30)": types.DecimalType(65, 30),
		"DATE": {Kind: types.Date}, "YEAR": {Kind: types.Year}, "JSON": {Kind: types.JSON},
		"CHAR": text(math.MaxUint32, types.Utf8mb4Default), "CHAR(2)": text(2, types.Utf8mb4Default),
		"BINARY": text(math.MaxUint32, types.Binary), "BINARY(3)": text(3, types.Binary),
	}[option]
}
