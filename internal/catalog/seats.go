package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Each proxy has a seat: a number that no other has, and a row that says how to reach it. The row outlives
// its proxy, and numbers are used again as late as possible, so a proxy that was expelled finds its own.

// Seats is the highest number of a seat.
const Seats = 1023

var seatTables = []string{
	`CREATE TABLE IF NOT EXISTS shoal.catalog_seats (
		seat SMALLINT NOT NULL PRIMARY KEY,
		epoch BIGINT NOT NULL,
		taken_at DATETIME(6) NOT NULL,
		card BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_gossip (
		id TINYINT NOT NULL PRIMARY KEY,
		secret VARBINARY(32) NOT NULL
	) ENGINE = InnoDB`,
}

// Card is what a proxy says of itself. Clients, HTTP and Gossip are addresses.
type Card struct {
	Name    string    `json:"name"`
	Clients string    `json:"clients"`
	HTTP    string    `json:"http"`
	Gossip  string    `json:"gossip"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
}

// Seated is a proxy that has not been expelled.
type Seated struct {
	Card
	Seat   int
	Epoch  uint64
	Leased bool
}

// seating is this proxy's seat, as it was last stored.
type seating struct {
	mu sync.Mutex
	Seated
}

// GossipKey returns the key of the proxies' gossip, making it if there is none.
func (c *Catalog) GossipKey(ctx context.Context, size int) ([]byte, error) {
	db, key := newStore(c.cluster), make([]byte, size)
	defer db.conns.Finish()
	_, _ = rand.Read(key) // never fails
	if err := db.exec(ctx, append(seatTables, fmt.Sprintf("INSERT IGNORE INTO shoal.catalog_gossip VALUES (1, X'%X')",
		key))...); err != nil {
		return nil, err
	}
	rows, err := db.query(ctx, "SELECT secret FROM shoal.catalog_gossip")
	if err != nil {
		return nil, err
	} else if len(rows) != 1 || len(rows[0][0]) != size {
		return nil, errors.New("the catalog is damaged: empty shoal.catalog_gossip to have a new key made")
	}
	return rows[0][0], nil
}

// Sit returns this proxy's seat, which it takes if it has none. It is to be called again from time to
// time, since a proxy that is expelled may lose its seat. [Catalog.GossipKey] must come first.
func (c *Catalog) Sit(ctx context.Context, card Card) (Seated, error) {
	s := &c.member.seating
	s.mu.Lock()
	defer s.mu.Unlock()
	epoch := c.member.epoch.Load()
	if s.Epoch == epoch {
		return s.Seated, nil
	}
	encoded, err := json.Marshal(card)
	if err != nil {
		return Seated{}, err
	}
	db := newStore(c.cluster)
	defer db.conns.Finish()
	fields := fmt.Sprintf("epoch = %d, taken_at = UTC_TIMESTAMP(6), card = X'%X'", epoch, encoded)
	for seat, holder := s.Seat, s.Epoch; ; {
		if seat != 0 {
			sql := fmt.Sprintf("UPDATE shoal.catalog_seats SET %s WHERE seat = %d AND epoch IN (%d, %d)", fields, seat,
				holder, epoch)
			if holder == 0 {
				sql = fmt.Sprintf("INSERT INTO shoal.catalog_seats SET %s, seat = %d", fields, seat)
			}
			reply, err := db.conns.Fetch(ctx, schema.Home, sql)
			if err == nil && reply.OK.AffectedRows == 1 {
				s.Seated = Seated{card, seat, epoch, true}
				return s.Seated, nil
			} else if err != nil && !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
				return Seated{}, err
			}
		}
		seat, holder, err = db.freeSeat(ctx)
		if err != nil {
			return Seated{}, err
		}
	}
}

// freeSeat returns a seat and the epoch that last had it, or 0.
func (db store) freeSeat(ctx context.Context) (seat int, holder uint64, err error) {
	rows, err := db.query(ctx, "SELECT IFNULL(MAX(seat), 0) + 1, 0 FROM shoal.catalog_seats")
	if err == nil && rows[0].int(0) > Seats {
		rows, err = db.query(ctx, "SELECT seat, epoch FROM shoal.catalog_seats WHERE epoch NOT IN (SELECT epoch "+
			"FROM shoal.catalog_proxies) ORDER BY taken_at LIMIT 1")
	}
	if err != nil {
		return 0, 0, err
	} else if len(rows) == 0 {
		return 0, 0, fmt.Errorf("the cluster already has %d proxies", Seats)
	}
	return int(rows[0].int(0)), uint64(rows[0].int(1)), nil
}

// Roster returns the proxies, this one included, by their seats.
func (c *Catalog) Roster(ctx context.Context) ([]Seated, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	rows, err := db.query(ctx,
		`SELECT seat, epoch, NOT expelled AND NOT IS_FREE_LOCK(CONCAT('shoal.proxy.', epoch)), card
		FROM shoal.catalog_seats JOIN shoal.catalog_proxies USING (epoch) ORDER BY seat`)
	roster := make([]Seated, len(rows))
	for i, r := range rows {
		roster[i] = Seated{Seat: int(r.int(0)), Epoch: uint64(r.int(1)), Leased: r.int(2) != 0}
		if err := json.Unmarshal(r[3], &roster[i].Card); err != nil {
			return nil, fmt.Errorf("the catalog is damaged: a row of shoal.catalog_seats: %w", err)
		}
	}
	return roster, err
}
