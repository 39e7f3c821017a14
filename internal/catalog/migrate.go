package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
)

// migrations has, for each earlier format, the steps that lead to the next. A step may be interrupted and run again.
var migrations = map[int][]func(context.Context, Store) error{
	// Format 2 adds the windows, in which every proxy must take part. addMissingTables gives it their table.
	// It also seals the secrets, which [Store.replaceKey] does for any catalog that has no key.
	1: {widenSecrets, widenAddresses},
}

func widenSecrets(ctx context.Context, db Store) error {
	return db.Exec(ctx, "ALTER TABLE shoal.catalog_accounts MODIFY shadow_password BLOB NOT NULL",
		"ALTER TABLE shoal.catalog_gossip MODIFY secret BLOB NOT NULL")
}

// widenAddresses makes room for the servers of a replica set.
func widenAddresses(ctx context.Context, db Store) error {
	return db.Exec(ctx, "ALTER TABLE shoal.catalog_nodes MODIFY address VARBINARY(2000) NOT NULL",
		"ALTER TABLE shoal.catalog_drained_nodes MODIFY address VARBINARY(2000) NOT NULL")
}

// oldProxyWait is how long a migration waits for the leases of stopped proxies to end.
const oldProxyWait = 6 * time.Second

var errOldProxies = errors.New(
	"the catalog must be upgraded, but proxies of an earlier version are running: stop all of them first")

// migrate brings a catalog from an earlier format to [FormatVersion]. The caller holds the DDL lock.
func (db Store) migrate(ctx context.Context, format int) error {
	if format == FormatVersion {
		return nil
	}
	if err := db.awaitNoProxies(ctx); err != nil {
		return err
	}
	for ; format < FormatVersion; format++ {
		for _, step := range migrations[format] {
			if err := step(ctx, db); err != nil {
				return err
			}
		}
		if err := db.Exec(ctx, fmt.Sprint("UPDATE shoal.catalog_state SET format_version = ", format+1)); err != nil {
			return err
		}
		slog.Info("upgraded the catalog", "format", format+1)
	}
	return nil
}

// awaitNoProxies returns once no proxy holds its lease. One that is only paused is expelled later, and then refuses
// the new format.
func (db Store) awaitNoProxies(ctx context.Context) error {
	deadline := time.Now().Add(oldProxyWait)
	return poll.Until(ctx, poll.Every(50*time.Millisecond), func() (bool, error) {
		running, err := db.Query(ctx, "SELECT 1 FROM shoal.catalog_proxies WHERE "+HasLeaseSQL)
		if len(running) > 0 && time.Now().After(deadline) {
			return false, errOldProxies
		}
		return len(running) == 0, err
	})
}
