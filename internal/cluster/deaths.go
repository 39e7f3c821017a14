package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
)

// A proxy's row of shoal.catalog_seats outlives it, and says how it ended. So a proxy that was killed can still be
// shown after it has been expelled.

// deathMemory is how long a dead proxy is listed, unless another takes its address.
const deathMemory = time.Hour

// noteSQL returns the statement that sets a field of the descriptor of the proxy with an epoch.
func noteSQL(epoch uint64, field string, at time.Time) string {
	return fmt.Sprintf("UPDATE shoal.catalog_seats SET card = JSON_SET(CONVERT(card USING utf8mb4), '$.%s', '%s') "+
		"WHERE epoch = %d", field, at.UTC().Format(time.RFC3339), epoch)
}

// noteStop records that this proxy is ending in order.
func (p *Peers) noteStop() {
	ctx, cancel := context.WithTimeout(context.Background(), AnswerTimeout)
	defer cancel()
	db := p.member.catalog.NewStore()
	defer db.Close()
	_ = db.Exec(ctx, noteSQL(p.member.Epoch(), "stopped", time.Now())) // it then only shows as dead for a while
}

// Dead returns the proxies that were lately expelled without having stopped in order, and that none has replaced.
func (p *Peers) Dead(ctx context.Context) (dead []Descriptor, err error) {
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	db := p.member.catalog.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, "SELECT card FROM shoal.catalog_seats ORDER BY taken_at DESC")
	addresses := map[string]bool{}
	for _, row := range rows {
		var d Descriptor
		if err := json.Unmarshal(row[0], &d); err != nil {
			return nil, catalog.Damaged("a row of shoal.catalog_seats: %w", err)
		}
		if !addresses[d.Clients] && d.Stopped.IsZero() && time.Since(d.Expelled) < deathMemory {
			dead = append(dead, d)
		}
		addresses[d.Clients] = true
	}
	return dead, err
}
