package reshard

import (
	"context"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

func TestOnlyAnErrorThatWouldComeAgainUndoesAMove(t *testing.T) {
	for _, err := range []error{jobs.ErrCancelled, errCutOverTimeout, sqlerr.New(mysql.ER_DUP_ENTRY, "duplicate")} {
		assert.True(t, isPermanent(err), err)
	}
	assert.False(t, isPermanent(context.Canceled))
	for _, code := range []uint16{
		mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK,
		mysql.ER_QUERY_INTERRUPTED, mysql.ER_SERVER_SHUTDOWN,
	} {
		assert.False(t, isPermanent(sqlerr.New(code, "for now")), code)
	}
}

func TestNoPauseIsAllowedTwoSeconds(t *testing.T) {
	assert.Less(t, gracePeriod(0), gracePeriod(1))
	assert.Less(t, gracePeriod(1000)+finalCatchUpLimit+directUserLimit, 2*time.Second)
}

func TestARebalanceMovesShardedTablesAndTheirEntries(t *testing.T) {
	table := func(database, name string, placement schema.Placement) *schema.Table {
		return &schema.Table{Name: schema.Name{Database: database, Table: name}, Placement: placement}
	}
	orders, rates := table("shop", "orders", schema.Sharded), table("shop", "rates", schema.Broadcast)
	orders.GlobalIndexes = []schema.GlobalIndex{{Entries: table("shoal", "index_1_0", schema.Sharded)}}
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{orders.Name: orders, rates.Name: rates}}
	before, after := snapshot.Owners, snapshot.Owners
	assert.Empty(t, bucketTransfers(snapshot, &before, &after))

	after[5] = 2
	var names []string
	for _, transfer := range bucketTransfers(snapshot, &before, &after) {
		names = append(names, transfer.From.String())
		assert.Equal(t, []int{0, 2}, transfer.WatchedNodes())
	}
	assert.Equal(t, []string{"shoal.index_1_0", "shop.orders"}, names)
}

func TestAJobThatBlocksClientsIsNotThrottled(t *testing.T) {
	blocking := pace{holdsLocks: true}
	blocking.controls.Rate = 10
	assert.Equal(t, maxRate, blocking.rate())
}

func TestTheRateIsBounded(t *testing.T) {
	for value, want := range map[string]int{"": 1_000_000, "0": 1, "500": 500, "18446744073709551615": 1 << 30} {
		assert.Equal(t, want, rateOf(value), value)
	}
}
