package catalog

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// MariaDB shows every default as SQL, and is made to show them as MySQL does.
const selectColumns = `SELECT table_schema, table_name, column_name, data_type, column_type, character_maximum_length,
	numeric_precision, COALESCE(numeric_scale, datetime_precision), collation_name, is_nullable, /*!80000 extra, column_default */
	/*M! CONCAT(extra, IF(column_default REGEXP '^(NULL|[bx]?''(?s:.)*''|[-0-9][-+0-9.e]*)$', '', IF(column_default IS NULL, '', ' DEFAULT_GENERATED'))),
		REPLACE(NULLIF(column_default, 'NULL'), CHAR(92), CHAR(92, 92)) */
	FROM information_schema.columns`

// The fields of selectColumns.
const (
	fieldName = iota + 2
	fieldDataType
	fieldColumnType
	fieldCharacters
	fieldPrecision
	fieldScale
	fieldCollation
	fieldNullable
	fieldExtra
	fieldDefault
)

var integerBits = map[string]uint8{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

var kinds = map[string]types.Kind{
	"tinyint": types.Int, "smallint": types.Int, "mediumint": types.Int, "int": types.Int, "bigint": types.Int,
	"decimal": types.Numeric, "float": types.Float, "double": types.Double, "bit": types.Bit, "year": types.Year,
	"date": types.Date, "datetime": types.DateTime, "timestamp": types.Timestamp, "time": types.Time,
	"enum": types.Enum, "set": types.Set, "json": types.JSON,
	"geometry": types.Geometry, "point": types.Geometry, "linestring": types.Geometry, "polygon": types.Geometry,
	"multipoint": types.Geometry, "multilinestring": types.Geometry, "multipolygon": types.Geometry,
	"geomcollection": types.Geometry, "geometrycollection": types.Geometry,
}

// columnOf reads a row of selectColumns.
func columnOf(r row) schema.Column {
	extra := strings.ToUpper(r.text(fieldExtra))
	column := schema.Column{
		Name:          r.text(fieldName),
		Type:          typeOf(r),
		NotNull:       r.text(fieldNullable) == "NO",
		Invisible:     strings.Contains(extra, "INVISIBLE"),
		AutoIncrement: strings.Contains(extra, "AUTO_INCREMENT"),
		Generated:     strings.Contains(extra, " GENERATED"),
		OnUpdateNow:   strings.Contains(extra, "ON UPDATE"),
		Large: strings.HasSuffix(r.text(fieldDataType), "text") ||
			strings.HasSuffix(r.text(fieldDataType), "blob"),
		Bits: integerBits[r.text(fieldDataType)],
	}
	column.Unsigned = column.Type.Kind.IsNumber() && strings.Contains(r.text(fieldColumnType), " unsigned")
	if strings.Contains(extra, "DEFAULT_GENERATED") {
		column.DefaultExpression = Expression(r.text(fieldDefault))
	}
	column.DefaultsToNull = !column.NotNull && !column.Generated && r[fieldDefault] == nil
	return column
}

// opaquePart returns the column's type or collation, if that is one that only MariaDB has.
func opaquePart(r row) string {
	if dataType := r.text(fieldDataType); dataType == "uuid" || strings.HasPrefix(dataType, "inet") {
		return "the type " + strings.ToUpper(dataType)
	} else if _, known := types.CollationByName(r.text(fieldCollation)); !known && r[fieldCollation] != nil {
		return "the collation " + r.text(fieldCollation)
	}
	return ""
}

// Expression returns the SQL of an expression as information_schema shows it: escaped as if for a
// string, and with each byte of its UTF-8 as a character.
func Expression(shown string) string {
	shown = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(shown)
	var sql []byte
	for _, r := range shown {
		if r > math.MaxUint8 {
			return shown
		}
		sql = append(sql, byte(r))
	}
	if !utf8.Valid(sql) {
		return shown
	}
	return string(sql)
}

func typeOf(r row) types.Type {
	dataType, declared := r.text(fieldDataType), r.text(fieldColumnType)
	kind, ok := kinds[dataType]
	if !ok {
		kind = types.String
	}
	t := types.Type{Kind: kind, Length: uint32(r.int(fieldPrecision)), Scale: uint8(r.int(fieldScale))}
	switch kind {
	case types.Int:
		if strings.Contains(declared, " unsigned") {
			t.Kind = types.Uint
		}
		if dataType == "mediumint" && t.Kind == types.Uint {
			t.Length++ // information_schema counts the digits of the signed type
		}
	case types.Float, types.Double:
		if r[fieldScale] == nil {
			t.Scale = types.FloatingScale
		}
	case types.Year:
		t.Length = 4
	case types.JSON:
		t.Collation, t.Coercibility = types.Utf8mb4Bin, types.Implicit
	case types.String, types.Enum, types.Set, types.Geometry:
		t.Length, t.Collation, t.Coercibility = uint32(r.int(fieldCharacters)), types.Binary, types.Implicit
		if collation, ok := types.CollationByName(r.text(fieldCollation)); ok {
			t.Collation = collation
		}
		if dataType == "char" || dataType == "binary" {
			t.Traits |= types.FixedLength
		}
	}
	var text lex.Text
	if text.Scan([]byte(declared), lex.Mode{}) != nil {
		text = lex.Text{}
	}
	if kind == types.Enum || kind == types.Set {
		members := make([]string, len(text.Literals))
		for n, i := range text.Literals {
			members[n] = string(types.Transcode(text.Unquoted(int(i)), types.Utf8mb4Default, t.Collation))
		}
		t.Members = &members
	}
	if text.Find(0, "zerofill") >= 0 {
		t.Traits |= types.ZeroFill
		width, err := text.Value(2, lex.Charsets{})
		if kind == types.Int && err == nil {
			t.Length = uint32(width.Int)
		}
	}
	return t
}
