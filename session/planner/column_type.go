package planner

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

var columnKinds = map[byte]types.Kind{
	mysql.MYSQL_TYPE_NULL:       types.Null,
	mysql.MYSQL_TYPE_TINY:       types.Int,
	mysql.MYSQL_TYPE_SHORT:      types.Int,
	mysql.MYSQL_TYPE_INT24:      types.Int,
	mysql.MYSQL_TYPE_LONG:       types.Int,
	mysql.MYSQL_TYPE_LONGLONG:   types.Int,
	mysql.MYSQL_TYPE_YEAR:       types.Year,
	mysql.MYSQL_TYPE_BIT:        types.Bit,
	mysql.MYSQL_TYPE_FLOAT:      types.Float,
	mysql.MYSQL_TYPE_DOUBLE:     types.Double,
	mysql.MYSQL_TYPE_NEWDECIMAL: types.Numeric,
	mysql.MYSQL_TYPE_DATE:       types.Date,
	mysql.MYSQL_TYPE_DATETIME:   types.DateTime,
	mysql.MYSQL_TYPE_TIMESTAMP:  types.Timestamp,
	mysql.MYSQL_TYPE_TIME:       types.Time,
	mysql.MYSQL_TYPE_JSON:       types.JSON,
	mysql.MYSQL_TYPE_GEOMETRY:   types.Geometry,
}

// TypeOf returns the type of a column definition, which does not tell a string's collation.
func TypeOf(c wire.Column) types.Type {
	const maxPrecision = 65
	kind, known := columnKinds[c.Type]
	t, unsigned := types.Type{Kind: kind, Length: c.Length, Scale: c.Decimals}, c.Flags&mysql.UNSIGNED_FLAG != 0
	switch {
	case !known:
		return types.Type{Kind: types.String}
	case kind == types.Null:
		return types.NullType
	case kind == types.JSON:
		return types.Type{Kind: kind, Collation: types.Utf8mb4Bin, Coercibility: types.Implicit}
	case kind == types.Geometry:
		return types.Type{Kind: kind, Collation: types.Binary, Coercibility: types.Implicit}
	case kind == types.Int && unsigned:
		t.Kind, t.Scale = types.Uint, 0
	case kind.IsInteger() || kind == types.Date:
		t.Scale = 0
	case kind.IsTemporal():
		t.Scale = min(t.Scale, 6)
	case kind == types.Numeric:
		// The length counts the point and the sign.
		digits := int(c.Length) - min(int(c.Decimals), 1)
		if !unsigned {
			digits--
		}
		t.Length = uint32(min(max(digits, int(c.Decimals), 1), maxPrecision))
	}
	return t
}
