package shards

import (
	"context"
	"strings"
)

// FetchSecret is like [Conns.Fetch], for a statement that holds a secret. performance_schema keeps the start of each
// statement for anyone with global SELECT, so this one starts with a comment of that length.
func (c *Conns) FetchSecret(ctx context.Context, to Target, sql string) (*Result, error) {
	var kept int
	if err := c.FetchRow(ctx, to, "SELECT @@performance_schema_max_sql_text_length + 0 LIMIT 1", &kept); err != nil {
		return nil, err
	}
	const keptByProcessList = 1024
	return c.Fetch(ctx, to, "/*"+strings.Repeat("-", max(kept, keptByProcessList))+"*/ "+sql)
}
