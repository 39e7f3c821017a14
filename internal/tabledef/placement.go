package tabledef

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

var errNoKeyColumn = sqlerr.New(mysql.ER_FIELD_NOT_FOUND_PART_ERROR,
	"Field in list of fields for partition function not found in table")

// Place gives a placement to a table that was just read from the metadata store.
func Place(table *schema.Table, p syntax.Placement) (err error) {
	table.Placement, table.Partitions, table.ShardKey = p.Kind, p.Partitions, nil
	if p.Kind != schema.Sharded {
		return nil
	}
	table.ShardKey, err = shardKey(table, p)
	if err != nil {
		return err
	}
	for _, column := range table.ShardKey {
		if err := checkKeyColumn(&table.Columns[column]); err != nil {
			return err
		}
	}
	return nil
}

func shardKey(table *schema.Table, p syntax.Placement) ([]int, error) {
	if len(p.Key) == 0 {
		return primaryKey(table)
	}
	var key []int
	for _, name := range p.Key {
		column := table.Column(name)
		switch {
		case column < 0 && p.ByHash:
			return nil, sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%s' in 'partition function'", name)
		case column < 0:
			return nil, errNoKeyColumn
		case slices.Contains(key, column):
			return nil, sqlerr.New(mysql.ER_SAME_NAME_PARTITION_FIELD, "Duplicate partition field name '%s'", name)
		}
		key = append(key, column)
	}
	return key, nil
}

// primaryKey returns the first unique key of NOT NULL columns, which MySQL takes for the primary key.
func primaryKey(table *schema.Table) ([]int, error) {
	nullable := func(column int) bool { return !table.Columns[column].NotNull }
	for _, index := range table.Indexes {
		if index.Unique && !slices.ContainsFunc(index.Columns, nullable) {
			return index.Columns, nil
		}
	}
	return nil, errNoKeyColumn
}

func checkKeyColumn(column *schema.Column) error {
	var what string
	switch t := column.Type; {
	case column.Generated:
		what = "a generated column"
	case column.OnUpdateNow:
		what = "a column with ON UPDATE"
	case column.Large:
		what = "a TEXT or BLOB column"
	case schema.KeyKind(t) != "":
		return nil
	case t.Kind == types.String || t.Kind == types.Enum:
		what = "a column of the collation " + t.Collation.Name()
	default:
		what = "a column of type " + t.String()
	}
	return sqlerr.Unsupported("%s in a shard key (%s)", what, column.Name)
}

// PlacementOf returns the clause that gives a table the placement that it has.
func PlacementOf(table *schema.Table) syntax.Placement {
	p := syntax.Placement{Kind: table.Placement, Partitions: table.Partitions}
	for _, column := range table.ShardKey {
		p.Key = append(p.Key, table.Columns[column].Name)
	}
	return p
}
