package physical

import (
	"fmt"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// ShippedType is the type of the text in which shipped rows travel: a JSON array of what [AppendRow] makes.
var ShippedType = types.StringType(0, types.Utf8mb4Bin, types.Coercible)

// CanShip reports whether a column keeps its exact type when its rows are shipped to a node.
func CanShip(c *rel.Column) bool {
	const longest = 255 // a longer string would make the node's temporary tables slow
	switch t := c.Type(); {
	case c.Table == nil || t.Traits&^types.FixedLength != 0:
		return false
	case t.Kind == types.String:
		return t.Collation.Charset() == "utf8mb4" && t.Length > 0 && t.Length <= longest &&
			!c.Table.Columns[c.Ordinal].Large
	default:
		return t.Kind == types.Int || t.Kind == types.Uint || t.Kind == types.Numeric
	}
}

func (p *printer) shipped(feed *rel.Feed) *block {
	alias := p.alias()
	b := &block{cols: map[*rel.Column]SQL{}, sortedAs: map[*rel.Column]SQL{}, local: feed.Props().Cols}
	columns := make([]SQL, len(feed.Cols))
	for i, c := range feed.Cols {
		b.cols[c] = text(alias + "." + columnAlias(c))
		columns[i] = text(fmt.Sprintf("%s %s PATH _utf8mb4'$[%d]' ERROR ON ERROR", columnAlias(c), declaredType(c), i))
	}
	b.from = concat("JSON_TABLE(", SQL{{Value: feed.Source}}, ", _utf8mb4'$[*]' COLUMNS (", joined(columns, ", "),
		")) "+alias)
	return b
}

func declaredType(c *rel.Column) string {
	switch t := c.Type(); t.Kind {
	case types.String:
		return fmt.Sprintf("VARCHAR(%d)%s", t.Length, inCollation(t.Collation))
	case types.Numeric:
		return t.String()
	default:
		column := &c.Table.Columns[c.Ordinal]
		return integerTypes[column.Bits] + onlyIf(column.Unsigned, " UNSIGNED")
	}
}

// integerTypes names MySQL's integer types by their bits.
var integerTypes = map[uint8]string{8: "TINYINT", 16: "SMALLINT", 24: "MEDIUMINT", 32: "INT", 64: "BIGINT"}
