package rowcopy

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Check returns what is wrong with where a table's rows are. The connections must have the settings of
// [ComputingAs], and one snapshot of all nodes.
func Check(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table,
) (faults []string, err error) {
	if table.Placement == schema.Broadcast {
		faults, err = checkCopies(ctx, conns, snapshot, table)
	} else {
		faults, err = checkOwners(ctx, conns, snapshot, table, "rows")
	}
	for node := 0; node < len(snapshot.Nodes) && table.Placement != schema.Single && err == nil; node++ {
		var differing []string
		differing, _, err = differingIndexes(ctx, conns, table, node)
		for _, index := range differing {
			faults = append(faults, fmt.Sprintf("Node %s: the index %s has values that were computed in another "+
				"time zone than this session's", snapshot.Nodes[node], index))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, index := range table.GlobalIndexes {
		misplaced, err := checkOwners(ctx, conns, snapshot, index.Entries, "entries of the global index "+index.Name)
		if err != nil {
			return nil, err
		}
		rows, entries, err := summarizeIndex(ctx, conns, snapshot, Holders(snapshot, table), table, index)
		if err != nil {
			return nil, err
		}
		faults = append(faults, misplaced...)
		if rows != entries {
			faults = append(faults,
				fmt.Sprintf("The global index %s does not agree with the table: it has %d entries for %d keys",
					index.Name, entries.rows, rows.rows))
		}
	}
	return faults, nil
}

func checkCopies(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table,
) (faults []string, err error) {
	sql := summarySQL(formatOf(table, columnNames(table)).checksum) + " FROM " + quote(table.Name)
	var want summary
	for node, address := range snapshot.Nodes {
		got, err := summaryOf(ctx, conns, []int{node}, func(int) string { return sql })
		if err != nil {
			return nil, err
		}
		if node == schema.BroadcastReader {
			want = got
		} else if got != want {
			faults = append(faults, fmt.Sprintf("Node %s: its copy of %d rows differs from the home node's of %d",
				address, got.rows, want.rows))
		}
	}
	return faults, nil
}

func checkOwners(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table, what string,
) (faults []string, err error) {
	if snapshot.Moving && table.Placement == schema.Sharded {
		return nil, nil // during a rebalance any node may have copies
	}
	for node, address := range snapshot.Nodes {
		misplaced, err := summaryOf(ctx, conns, []int{node}, func(int) string {
			return "SELECT COUNT(*), 0 FROM " + quote(table.Name) +
				" WHERE NOT (" + belongs(snapshot, table, node) + ")"
		})
		if table.Placement == schema.Single && sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if misplaced.rows > 0 {
			faults = append(faults, fmt.Sprintf("Node %s: %d %s belong on another node", address, misplaced.rows, what))
		}
	}
	return faults, nil
}

// belongs returns the condition that a row of a sharded or single table should be on a node.
func belongs(snapshot *schema.Snapshot, table *schema.Table, node int) string {
	if table.Placement == schema.Sharded {
		return snapshot.OwnedSQL(table, shardKey(table, columnNames(table)), node)
	}
	return fmt.Sprint(node == schema.SingleOwner)
}

// summarizeIndex sums up the entries that a table's rows call for, and those that its global index has.
func summarizeIndex(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, nodes []int, table *schema.Table,
	index schema.GlobalIndex,
) (rows, entries summary, err error) {
	sum := func(of *schema.Table, operands []string, condition string) (summary, error) {
		return summaryOf(ctx, conns, nodes, func(node int) string {
			sql := summarySQL(formatOf(index.Entries, operands).checksum) + " FROM " + quote(of.Name) +
				" WHERE " + condition
			if snapshot.Moving {
				sql += " AND " + belongs(snapshot, of, node)
			}
			return sql
		})
	}
	rows, err = sum(table, EntryOperands(table, index), HasEntry(table, index))
	if err == nil {
		entries, err = sum(index.Entries, columnNames(index.Entries), "TRUE")
	}
	return rows, entries, err
}
