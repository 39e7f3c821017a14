package sysview

import (
	"context"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

var readerColumns = []string{
	"id INT UNSIGNED", "proxy" + shortText, "user" + shortText, "address" + shortText, "server_id INT UNSIGNED",
	"server_uuid" + shortText, "connected_at DATETIME", "transactions BIGINT", "lag_ms DECIMAL(15,3)",
	"waiting_for" + longText,
}

func (v *Views) readerRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	for _, r := range v.log.Readers(ctx, warn) {
		rows = append(rows, []any{
			r.ID, r.Proxy, r.User, r.Address, r.ServerID,
			orNull(r.UUID), inUTC(r.Connected), r.Transactions, inMilliseconds(r.Lag), orNull(r.Waiting),
		})
	}
	return rows
}
