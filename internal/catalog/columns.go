package catalog

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const selectColumns = `SELECT table_schema, table_name, column_name, data_type, column_type, character_maximum_length,
		numeric_precision, COALESCE(numeric_scale, datetime_precision), collation_name, is_nullable, %s,
		generation_expression
	FROM information_schema.columns`

// columnRow is a column as information_schema describes it.
type columnRow struct {
	name, dataType, columnType   string
	characters, precision, scale int64
	collation, nullable, extra   string
	defaultValue                 string
	hasScale, hasDefault         bool
}

func addColumns(t *schema.Table, rows []shards.Row, d dialect.Dialect) error {
	const scale, defaultValue, generation = 7, 11, 12
	for _, fields := range rows {
		r := columnRow{hasScale: fields[scale] != nil, hasDefault: fields[defaultValue] != nil}
		err := fields.Scan(nil, nil, &r.name, &r.dataType, &r.columnType, &r.characters, &r.precision, &r.scale,
			&r.collation, &r.nullable, &r.extra, &r.defaultValue)
		if err != nil {
			return err
		}
		t.Columns = append(t.Columns, columnOf(r))
		t.Opaque = cmp.Or(t.Opaque, opaquePart(r, d))
	}
	for i, column := range t.Columns {
		if column.Generated {
			uses := usesTimeZone(t, Expression(rows[i].Text(generation))) || column.Type.Kind == types.Timestamp
			t.Columns[i].UsesTimeZone, t.UsesTimeZone = uses, t.UsesTimeZone || uses
		}
	}
	return nil
}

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

func columnOf(r columnRow) schema.Column {
	extra := strings.ToUpper(r.extra)
	column := schema.Column{
		Name:          r.name,
		Type:          typeOf(r),
		NotNull:       r.nullable == "NO",
		Invisible:     strings.Contains(extra, "INVISIBLE"),
		AutoIncrement: strings.Contains(extra, "AUTO_INCREMENT"),
		Generated:     strings.Contains(extra, " GENERATED"),
		Virtual:       strings.Contains(extra, "VIRTUAL GENERATED"),
		OnUpdateNow:   strings.Contains(extra, "ON UPDATE"),
		Large: strings.HasSuffix(r.dataType, "text") ||
			strings.HasSuffix(r.dataType, "blob"),
		Bits: integerBits[r.dataType],
	}
	column.Unsigned = column.Type.Kind.IsNumber() && strings.Contains(r.columnType, " unsigned")
	if strings.Contains(extra, "DEFAULT_GENERATED") {
		column.DefaultExpression = Expression(r.defaultValue)
	}
	column.DefaultsToNull = !column.NotNull && !column.Generated && !r.hasDefault
	return column
}

// opaquePart names the column's type or collation if Shoal cannot compare its values.
func opaquePart(r columnRow, d dialect.Dialect) string {
	if d.OpaqueType(r.dataType) {
		return "the type " + strings.ToUpper(r.dataType)
	}
	if _, known := types.CollationByName(r.collation); !known && r.collation != "" {
		return "the collation " + r.collation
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

func typeOf(r columnRow) types.Type {
	dataType, declared := r.dataType, r.columnType
	kind, ok := kinds[dataType]
	if !ok {
		kind = types.String
	}
	t := types.Type{Kind: kind, Length: uint32(r.precision), Scale: uint8(r.scale)}
	switch kind {
	case types.Int:
		if strings.Contains(declared, " unsigned") {
			t.Kind = types.Uint
		}
		if dataType == "mediumint" && t.Kind == types.Uint {
			t.Length++ // information_schema counts the digits of the signed type
		}
	case types.Float, types.Double:
		if !r.hasScale {
			t.Scale = types.FloatingScale
		}
	case types.Year:
		t.Length = 4
	case types.JSON:
		t.Collation, t.Coercibility = types.Utf8mb4Bin, types.Implicit
	case types.String, types.Enum, types.Set, types.Geometry:
		t.Length, t.Collation, t.Coercibility = uint32(r.characters), types.Binary, types.Implicit
		if collation, ok := types.CollationByName(r.collation); ok {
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
