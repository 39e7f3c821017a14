package session

import (
	"context"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/session/vars"
)

// defaults is what the home node's global variables were under one [catalog.DefaultsStamp].
type defaults struct {
	vars.Server
	stamp string
}

// currentDefaults returns what a new session starts with. It asks the home node only after a SET GLOBAL.
func (e *Engine) currentDefaults(ctx context.Context) (*defaults, error) {
	known, stamp := e.server.Load(), e.Catalog.Variables()[catalog.DefaultsStamp]
	if known != nil && known.stamp == stamp {
		return known, nil
	}
	conns := e.Nodes.NewConns().WithoutStandIn() // other nodes may have other defaults
	defer conns.Finish()
	server, err := vars.ReadServer(ctx, conns)
	if err != nil {
		return nil, err
	}
	latest := &defaults{server, stamp}
	e.server.CompareAndSwap(known, latest)
	return latest, nil
}

// followDefaults reads new defaults before a login needs them, since the home node may be down by then.
func (e *Engine) followDefaults(ctx context.Context) {
	_ = poll.Until(ctx, poll.Every(time.Second), func() (bool, error) { // it ends only with ctx
		_, _ = e.currentDefaults(ctx) // the next attempt or login meets the same failure
		return false, nil
	})
}
