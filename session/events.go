package session

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// eventPause is the most by which an interpreted event starts late.
const eventPause = 200 * time.Millisecond

// runEvents runs the interpreted events that this proxy is the first to find due, until ctx is done.
func (e *Engine) runEvents(ctx context.Context) {
	for poll.Sleep(ctx, eventPause) == nil {
		due, _ := e.programs.ClaimEvents(ctx) // a home node that is down starts no events
		for _, d := range due {
			go func() {
				if err := e.runEvent(ctx, d); err != nil && ctx.Err() == nil {
					slog.Warn("an event has failed", "event", d.Name.String(), "error", err)
				}
			}()
		}
	}
}

// keepEventStates carries the states of events across failovers of the home node, until ctx is done.
func (e *Engine) keepEventStates(ctx context.Context) {
	var failing bool
	for poll.Sleep(ctx, time.Second) == nil {
		if !e.Nodes.HasReplicaSets() {
			continue
		}
		err := e.programs.SettleEvents(ctx)
		fails := err != nil && !shards.IsUnavailable(err) && ctx.Err() == nil
		if fails && !failing {
			slog.Warn("cannot record or restore the state of an event yet", "error", err)
		}
		failing = fails
	}
}

// runEvent runs an event in a session of its definer's, which the process list shows and KILL can end.
func (e *Engine) runEvent(ctx context.Context, d *programs.Definition) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // as with a client, a fault costs only its own session
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	account, err := e.Directory.AccountOfDefiner(ctx, d.Definer)
	if err != nil {
		return err
	}
	s, err := e.Open(ctx, registry.Login{
		ID: e.Clients.NewConnectionID(), User: account.User, Host: "localhost", Account: account,
		Collation: types.Utf8mb4Default, Disconnect: func() {},
	})
	if err != nil {
		return err
	}
	defer s.Close()
	defer s.client.EndCommand()
	c := s.begin(s.client.BeginCommand(), new(stmt.Collector), false)
	c.Publish([]byte("EVENT "+d.Name.String()), c.Settings)
	if failure := s.end(c, e.interpreter.RunEvent(c, d)); failure != nil {
		return failure
	}
	return nil
}
