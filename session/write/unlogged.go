package write

import (
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// Only a transaction can carry the mark that leaves changes out of the cluster's binary log. So with sql_log_bin off on
// replica sets, even a write of one node is not sent by itself.

// marked runs a write so that it gets that mark if it needs it.
func marked(c *stmt.Context, write func() error) error {
	if !c.Settings.Relay.IsLeftOutOfLog() {
		return write()
	}
	return c.Atomically(write)
}

// relayWrite has a node answer a write. If Shoal must commit that, the reply waits until it has.
func relayWrite(c *stmt.Context, to shards.Target) error {
	if !c.Settings.Relay.IsLeftOutOfLog() {
		return relay.To(c, to)
	}
	var reply stmt.Collector
	held := c.Copy()
	held.Sink, held.Binary = &reply, nil
	if err := c.Atomically(func() error { return relay.To(held, to) }); err != nil {
		return err
	}
	return c.ReplyOK(reply.Last().OK)
}
