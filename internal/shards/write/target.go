package write

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// distributedTarget vets a statement that adds rows to a table and may read others in the given span.
// It returns the table if that is sharded or broadcast, and nil if the home node can do it all.
func distributedTarget(snapshot *schema.Snapshot, name schema.Name, text statement.Statement, reads statement.Span) (*schema.Table, error) {
	table := snapshot.Table(name)
	written, err := statement.BaseTables(snapshot, name)
	if err != nil {
		return nil, err
	}
	for _, base := range written {
		if err := statement.CheckWritable(snapshot, base.Database); err != nil {
			return nil, err
		}
		if base != table && base.Placement != schema.Single {
			return nil, sqlerr.Unsupported("writing through the view %s to the %s table %s", name, base.Placement, base.Name)
		}
	}
	if table != nil && table.Placement == schema.Single {
		table = nil
	}
	if text.HasQuery(reads) {
		sources, err := text.Reads(reads, snapshot)
		if err != nil {
			return nil, err
		}
		for _, source := range sources {
			if source.Placement == schema.Sharded || source.Placement == schema.Single && table != nil {
				return nil, sqlerr.Unsupported("reading the %s table %s while adding rows to %s", source.Placement, source.Name, name)
			}
		}
	}
	// Any other unique key can only collide within the new row's own bucket.
	if table != nil && snapshot.Moving && table.UniquePerNode {
		return nil, sqlerr.Unsupported("adding rows to %s while buckets move, as it has a unique key without the shard key", name)
	}
	return table, nil
}

// autoIncrement returns the table's AUTO_INCREMENT column, or -1.
func autoIncrement(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}

// idOrigin says where the value of an AUTO_INCREMENT column comes from.
type idOrigin uint8

const (
	idUnknown idOrigin = iota
	idGiven
	idGenerated
)

func originOf(column *schema.Column, v types.Value, mode functions.SQLMode) (id int64, origin idOrigin) {
	if v.Null {
		return 0, idGenerated
	}
	stored, ok := schema.StoredKey(column, v)
	switch {
	case !ok:
		return 0, idUnknown
	case stored.Int == 0 && !mode.Has(functions.NoAutoValueOnZero):
		return 0, idGenerated
	}
	return stored.Int, idGiven
}

func cannotGenerateIDs(table *schema.Table) error {
	if table.Placement == schema.Broadcast {
		return sqlerr.Unsupported("generated AUTO_INCREMENT ids in a broadcast table, other than for all rows of a plain INSERT or REPLACE")
	}
	return sqlerr.Unsupported("generated AUTO_INCREMENT ids in the sharded table %s", table.Name)
}
