package admin

import (
	"fmt"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// showReplicas lists the readers of the binary log that have registered, on all proxies.
func showReplicas(c *stmt.Context) error {
	if err := c.RequireAny("REPLICATION SLAVE"); err != nil {
		return err
	}
	shown, err := c.Fetch(shards.MetadataStore, "SELECT @@server_id LIMIT 1")
	if err != nil {
		return err
	}
	source := shown.Rows[0][0]
	var columns []wire.Column
	for _, name := range []string{"Server_Id", "Host", "Port", "Source_Id", "Replica_UUID"} {
		columns = append(columns, c.TextColumn(name, 255))
	}
	var rows []shards.Row
	text := func(value any) []byte { return append([]byte{}, c.Settings.ToResults(fmt.Sprint(value))...) }
	for _, r := range c.Log.Readers(c.Ctx, c.Warn) {
		if known := r.Registration; known != nil {
			rows = append(rows, shards.Row{text(r.ServerID), text(known.Host), text(known.Port), source, text(r.UUID)})
		}
	}
	return c.ReplyRows(&shards.Result{Columns: columns, Rows: rows})
}
