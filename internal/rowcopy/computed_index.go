package rowcopy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// An index on a virtual column or an expression stores values that are in no row. If they were computed in another time
// zone than the present one, a copy would get other values, and deleting the original would corrupt the index.

// CheckOriginals fails if a copy of a transfer's rows would lack a column or change an index.
func (a *Applier) CheckOriginals(ctx context.Context, t *Transfer) error {
	if err := a.turnTo(ctx, t); err != nil {
		return err
	}
	if err := checkColumns(ctx, a.readers, t.From, t.WatchedNodes()); err != nil {
		return err
	}
	return shards.Each(t.sources, func(node int) error {
		differing, unchecked, err := differingIndexes(ctx, a.readers, t.From, node)
		if len(unchecked) > 0 {
			return sqlerr.Unsupported("moving the rows of %s, whose index %s depends on the time zone and cannot be "+
				"checked: make it visible, or drop it for the move", t.From.Table, unchecked[0])
		}
		if err != nil || len(differing) == 0 {
			return err
		}
		return sqlerr.Unsupported("moving the rows of %s, whose index %s was computed in another time zone: "+
			"set time_zone as it was when the rows were written, or drop the index", t.From.Table, differing[0])
	})
}

// differingIndexes names the indexes in which a node does not find a table's rows by their computed values, and those
// in which it cannot look them up.
func differingIndexes(
	ctx context.Context, conns *shards.Conns, table *schema.Table, node int,
) (differing, unchecked []string, err error) {
	for _, index := range table.ComputedIndexes {
		sql := missingKeysSQL(table, index)
		usable, err := looksUpAllParts(ctx, conns, node, sql, index)
		if err != nil {
			return nil, nil, err
		}
		if !usable {
			unchecked = append(unchecked, index.Name)
			continue
		}
		missing, err := summaryOf(ctx, conns, []int{node}, func(int) string { return sql })
		if err != nil {
			return nil, nil, err
		}
		if missing.rows > 0 {
			differing = append(differing, index.Name)
		}
	}
	return differing, unchecked, nil
}

// missingKeysSQL returns a query for the number of keys that more rows compute than the index finds. No query can read
// an expression's value from an index, so each key is looked up.
func missingKeysSQL(table *schema.Table, index schema.ComputedIndex) string {
	var outputs, keys, present, matches []string
	for i, part := range index.Parts {
		key, operand, equals := fmt.Sprint("shoal_key_", i), "("+part.Expression+")", " = "
		if part.Column >= 0 {
			operand, equals = lex.QuoteName(table.Columns[part.Column].Name), " <=> "
		} else {
			present = append(present, operand+" IS NOT NULL")
		}
		if part.Column >= 0 && table.Columns[part.Column].Type.Kind == types.Timestamp {
			// The second pass of a repeated hour cannot be looked up.
			present = append(present, fmt.Sprintf(
				"UNIX_TIMESTAMP(%s) <=> UNIX_TIMESTAMP(CAST(%[1]s AS DATETIME(6)))", operand))
		}
		outputs, keys = append(outputs, operand+" AS "+key), append(keys, key)
		matches = append(matches, operand+equals+"computed."+key)
	}
	return fmt.Sprintf("SELECT COUNT(*), 0 FROM (SELECT %s, COUNT(*) shoal_rows FROM %s USE INDEX () WHERE %s "+
		"GROUP BY %s) computed WHERE shoal_rows > (SELECT COUNT(*) FROM %[2]s FORCE INDEX (%[5]s) WHERE %s)",
		strings.Join(outputs, ", "), quote(table.Name), strings.Join(append(present, "TRUE"), " AND "),
		strings.Join(keys, ", "), lex.QuoteName(index.Name), strings.Join(matches, " AND "))
}

// looksUpAllParts reports whether a node would use all of an index's parts in a query. MySQL cannot match every
// expression with its index, and would then scan the table for each key.
func looksUpAllParts(
	ctx context.Context, conns *shards.Conns, node int, sql string, index schema.ComputedIndex,
) (bool, error) {
	if !index.Searchable {
		return false, nil
	}
	plan, err := conns.Fetch(ctx, shards.On(node), "EXPLAIN FORMAT=TRADITIONAL "+sql)
	conns.TakeWarnings()
	if err != nil {
		return false, err
	}
	ref := slices.IndexFunc(plan.Columns, func(c wire.Column) bool { return c.Name == "ref" })
	return ref >= 0 && slices.ContainsFunc(plan.Rows, func(r shards.Row) bool {
		return r[ref] != nil && strings.Count(r.Text(ref), ",")+1 >= len(index.Parts)
	}), nil
}
