package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/shards/window"
)

// The mailbox is the table shoal.catalog_windows. While a proxy lacks a link to another, it keeps its state in its own
// row there and polls the others' rows.

// The mailbox is polled at fastMail after any change, and then ever more slowly, down to slowMail.
const (
	fastMail = time.Millisecond
	slowMail = 16 * time.Millisecond
)

// mailForever uses the mailbox whenever it is needed, until ctx is done.
func (x *exchange) mailForever(ctx context.Context, db catalog.Store) {
	for pause, unsent := fastMail, false; ; {
		var again <-chan time.Time
		if x.lacksLink() {
			again = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return
		case <-x.mail:
			pause, unsent = fastMail, true
		case <-again:
			pause = min(2*pause, slowMail)
		}
		if unsent {
			unsent = x.post(ctx, db) != nil
		}
		if x.collect(ctx, db) != nil {
			pause = heartbeatInterval // the member's own poll reports the failure
		}
		db.Close()
	}
}

func (x *exchange) post(ctx context.Context, db catalog.Store) error {
	var encoded bytes.Buffer
	state := x.windows.State()
	if err := gob.NewEncoder(&encoded).Encode(state); err != nil {
		return err
	}
	const replace = "REPLACE INTO shoal.catalog_windows VALUES (%d, X'%X')"
	return db.Exec(ctx, fmt.Sprintf(replace, state.Epoch, encoded.Bytes()))
}

func (x *exchange) collect(ctx context.Context, db catalog.Store) error {
	rows, err := db.Query(ctx, "SELECT state FROM shoal.catalog_windows JOIN shoal.catalog_proxies USING (epoch)")
	for _, row := range rows {
		state := new(window.State)
		if err := gob.NewDecoder(bytes.NewReader(row[0])).Decode(state); err != nil {
			return catalog.Damaged("a row of shoal.catalog_windows: %w", err)
		}
		x.windows.Receive(state)
	}
	return err
}
