package registry

import (
	"context"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

func TestClientsBeyondTheLimitAreTurnedAway(t *testing.T) {
	r := &Registry{MaxClients: 1, globals: func() map[string]string { return nil }}
	assert.True(t, r.Connect())
	assert.False(t, r.Connect())
	r.Disconnect()
	assert.True(t, r.Connect())
	assert.Equal(t, Totals{Clients: 1, Arrivals: 3, TurnedAway: 1}, r.Totals())
}

func addClient(t *testing.T, r *Registry) (c *Client, disconnected *bool) {
	disconnected = new(bool)
	c = &Client{Login: Login{ID: 7, User: "ann", Disconnect: func() { *disconnected = true }}}
	c.Start(t.Context())
	r.Add(c)
	return c, disconnected
}

func TestKillQueryStopsOnlyTheRunningCommand(t *testing.T) {
	r := new(Registry)
	c, disconnected := addClient(t, r)
	order := KillOrder{ID: 7, User: "ann", OnlyQuery: true}

	running := c.BeginCommand()
	assert.Zero(t, r.killLocal(t.Context(), order))
	assert.True(t, sqlerr.Is(context.Cause(running), mysql.ER_QUERY_INTERRUPTED))
	c.EndCommand()

	assert.NoError(t, c.BeginCommand().Err())
	c.EndCommand()
	assert.Zero(t, r.killLocal(t.Context(), order), "the client is idle")
	assert.NoError(t, c.BeginCommand().Err())
	assert.False(t, *disconnected)
}

func TestKillingAnotherUsersClientTakesAPrivilege(t *testing.T) {
	r := new(Registry)
	c, disconnected := addClient(t, r)
	assert.EqualValues(t, mysql.ER_NO_SUCH_THREAD, r.killLocal(t.Context(), KillOrder{ID: 8, User: "ann"}))
	assert.EqualValues(t, mysql.ER_KILL_DENIED_ERROR, r.killLocal(t.Context(), KillOrder{ID: 7, User: "bob"}))
	assert.False(t, *disconnected)

	assert.Zero(t, r.killLocal(t.Context(), KillOrder{ID: 7, User: "bob", Privileged: true}))
	assert.True(t, *disconnected)
	assert.Error(t, c.BeginCommand().Err())
}
