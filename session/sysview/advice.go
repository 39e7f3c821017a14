package sysview

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/advice"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// AdviceColumns names the columns of [Views.Advise].
var AdviceColumns = []string{
	"table_name", "estimated_rows", "placement", "proposed", "calls", "one_node_now", "one_node_after", "statement",
	"reason",
}

// Advise returns a row with the proposed placement of each table in a database, and then a row for all of them. The
// fields are like those of [Views.Read].
func (v *Views) Advise(ctx context.Context, database string, warn func(sqlerr.Warning)) (rows [][]any, err error) {
	// Advice from part of the sizes would be wrong.
	in := v.readInventory(ctx, func(w sqlerr.Warning) { err = sqlerr.New(w.Code, "%s", w.Message) })
	if err != nil {
		return nil, err
	}
	database = in.snapshot.Fold(schema.Name{Database: database}).Database
	sizes := map[*schema.Table]uint64{}
	var allRows uint64
	for _, t := range in.tables {
		if size, _ := in.totalOf(t); t.Database == database {
			sizes[t], allRows = size.rows, allRows+size.rows
		}
	}
	if len(sizes) == 0 {
		return nil, sqlerr.New(mysql.ER_BAD_DB_ERROR, "The database '%s' does not exist, or has no tables", database)
	}
	var seen []advice.Statement
	for _, s := range v.allSummaries(ctx, warn) {
		seen = append(seen, advice.Statement{Database: s.Database, Digest: s.Text, Calls: s.Calls - s.Failed})
	}
	a := advice.Advise(in.snapshot, database, sizes, seen)
	for _, p := range a.Proposals {
		rows = append(rows, []any{
			p.Current.Table, p.Rows, advice.Placement(p.Current), advice.Placement(p.Proposed), p.Calls,
			percent(p.OneNodeNow, p.Calls), percent(p.OneNodeAfter, p.Calls), orNull(p.SQL()), p.Reason,
		})
	}
	return append(rows, []any{
		nil, allRows, nil, nil, a.Calls, percent(a.OneNodeNow, a.Calls), percent(a.OneNodeAfter, a.Calls), nil,
		basisOf(a),
	}), nil
}

func basisOf(a advice.Advice) string {
	basis := "All tables together."
	if a.Calls == 0 {
		basis += " No statement on them has been seen, so only their sizes and keys count."
	}
	if a.Unread > 0 {
		basis += fmt.Sprintf(" %d more calls are left out, since their digests cannot be read.", a.Unread)
	}
	return basis
}

func percent(part, whole uint64) any {
	if whole == 0 {
		return nil
	}
	return json.Number(fmt.Sprintf("%.1f", 100*float64(part)/float64(whole)))
}
