package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster/gossip"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Each proxy has a small id, which keeps its connection ids apart from those of the others. A row of
// shoal.catalog_seats has the id in its column seat, and the proxy's descriptor in card. The row outlives the proxy,
// and ids are reused as late as possible, so a proxy that was expelled and rejoins usually gets its old id back.

// MaxProxyID is the highest id of a proxy. The lowest is 1.
const MaxProxyID = 1023

// Descriptor is what a proxy publishes about itself. Clients, HTTP and Gossip are addresses.
type Descriptor struct {
	Name    string    `json:"name"`
	Clients string    `json:"clients"`
	HTTP    string    `json:"http"`
	Gossip  string    `json:"gossip"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Stopped is when it began to end in order, and Expelled when another proxy removed it.
	Stopped  time.Time `json:"stopped,omitzero"`
	Expelled time.Time `json:"expelled,omitzero"`
}

// Proxy is a member of the cluster.
type Proxy struct {
	Descriptor
	ID       int
	Epoch    uint64
	HasLease bool
}

func (p Proxy) peer() gossip.Peer { return gossip.Peer{Name: p.Name, Address: p.Gossip} }

// takeID stores a proxy under a new epoch, and returns its id. That is the id that it had before, unless it had none or
// another proxy has taken it.
func takeID(ctx context.Context, db catalog.Store, before Proxy, epoch uint64) (id int, err error) {
	descriptor, err := json.Marshal(before.Descriptor)
	if err != nil {
		return 0, err
	}
	id, lastEpoch := before.ID, before.Epoch
	for {
		if id != 0 {
			if taken, err := tryTakeID(ctx, db, id, lastEpoch, epoch, descriptor); taken || err != nil {
				return id, err
			}
		}
		id, lastEpoch, err = findFreeID(ctx, db)
		if err != nil {
			return 0, err
		}
	}
}

// tryTakeID takes an id if its row still has lastEpoch, or does not exist and lastEpoch is 0.
func tryTakeID(
	ctx context.Context, db catalog.Store, id int, lastEpoch, epoch uint64, descriptor []byte,
) (taken bool, err error) {
	fields := fmt.Sprintf("epoch = %d, taken_at = UTC_TIMESTAMP(6), card = X'%X'", epoch, descriptor)
	// The row has the new epoch already if the reply to an earlier attempt was lost.
	sql := fmt.Sprintf("UPDATE shoal.catalog_seats SET %s WHERE seat = %d AND epoch IN (%d, %d)",
		fields, id, lastEpoch, epoch)
	if lastEpoch == 0 {
		sql = fmt.Sprintf("INSERT INTO shoal.catalog_seats SET %s, seat = %d", fields, id)
	}
	reply, err := db.Conns().Fetch(ctx, shards.MetadataStore, sql)
	if sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return false, nil
	}
	return err == nil && reply.OK.AffectedRows == 1, err
}

// findFreeID returns an id that was never used, or else the one that was taken longest ago by a proxy that is gone.
func findFreeID(ctx context.Context, db catalog.Store) (id int, lastEpoch uint64, err error) {
	err = db.QueryRow(ctx, "SELECT IFNULL(MAX(seat), 0) + 1 FROM shoal.catalog_seats", &id)
	if err != nil || id <= MaxProxyID {
		return id, 0, err
	}
	rows, err := db.Query(ctx, "SELECT seat, epoch FROM shoal.catalog_seats "+
		"WHERE epoch NOT IN (SELECT epoch FROM shoal.catalog_proxies) ORDER BY taken_at LIMIT 1")
	if err != nil {
		return 0, 0, err
	}
	if len(rows) == 0 {
		return 0, 0, fmt.Errorf("the cluster already has %d proxies", MaxProxyID)
	}
	err = rows[0].Scan(&id, &lastEpoch)
	return id, lastEpoch, err
}

// readRoster returns all proxies, in the order of their ids.
func readRoster(ctx context.Context, db catalog.Store) ([]Proxy, error) {
	rows, err := db.Query(ctx, "SELECT seat, epoch, "+catalog.HasLeaseSQL+", card "+
		"FROM shoal.catalog_seats JOIN shoal.catalog_proxies USING (epoch) ORDER BY seat")
	roster := make([]Proxy, len(rows))
	for i, row := range rows {
		p := &roster[i]
		var descriptor []byte
		if err := row.Scan(&p.ID, &p.Epoch, &p.HasLease, &descriptor); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(descriptor, &p.Descriptor); err != nil {
			return nil, catalog.Damaged("a row of shoal.catalog_seats: %w", err)
		}
	}
	return roster, err
}
