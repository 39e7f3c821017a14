// Package session runs one client's statements and keeps that client's state: its database, its
// variables and its warnings.
//
// An [Engine] holds what all clients share, and opens a [Session] for each. A session scans a statement
// once and hands it to the handler of its first keyword. A handler writes the reply unless it returns
// an error. Text that no handler has vetted is never run on a node.
package session

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/vexec"
)

// Engine is what the sessions of one proxy share. It is safe for concurrent use.
type Engine struct {
	// Tuning may be changed while no statement runs.
	Tuning Tuning
	// Memory is shared by all queries. Its limit may be set before the first.
	Memory vexec.Memory

	*services.Services
	plans     *planCache
	directory *auth.Directory
	// trials is for what is asked of a node beside a client's transaction.
	trials *shards.Cluster
	clientRegistry

	// version, maxPacket and defaults are the home node's, as they were when the proxy started.
	version   string
	maxPacket int
	defaults  state

	sessions sync.Map // connection id → *Session
}

// NewEngine returns an engine whose sessions start with the home node's defaults. It works until ctx is done.
func NewEngine(ctx context.Context, shared *services.Services) (*Engine, error) {
	cluster := shared.Nodes
	conns := cluster.NewConns()
	defer conns.Finish()
	values, err := readVariables(ctx, conns, followedVariables)
	if err != nil {
		return nil, err
	}
	global, err := readVariables(ctx, conns, []string{
		"version", "max_allowed_packet", "global.net_read_timeout", "global.net_write_timeout", "global.wait_timeout",
	})
	if err != nil {
		return nil, err
	}
	e := &Engine{Services: shared, plans: newPlanCache(), version: global["version"].text}
	blank := state{dialect: cluster.Dialect(), relay: shards.ServiceSettings}
	var major, minor, patch int
	_, versionErr := fmt.Sscanf(e.version, "%d.%d.%d", &major, &minor, &patch)
	e.maxPacket, err = strconv.Atoi(global["max_allowed_packet"].text)
	// The client is held to the usual timeouts, though the nodes give Shoal longer ones.
	if err := errors.Join(versionErr, err,
		blank.follow("wait_timeout", global["global.wait_timeout"].text),
		blank.follow("net_read_timeout", global["global.net_read_timeout"].text),
		blank.follow("net_write_timeout", global["global.net_write_timeout"].text)); err != nil {
		return nil, fmt.Errorf("reading the home node's settings: %w", err)
	}
	blank.mode = blank.dialect.LexMode(blank.mode)
	if blank.dialect.Features().DefaultsToGeneralCI {
		types.DefaultToGeneralCI()
	}
	blank.mode.Version = major*10000 + minor*100 + patch
	blank.functions.MaxAllowedPacket = uint64(e.maxPacket)
	e.defaults, err = blank.with(values)
	if err != nil {
		return nil, err
	}
	e.trials = cluster.Reserve(2)
	e.directory = auth.NewDirectory(shared, e.trials)
	e.initRegistry()
	if err := e.declareReports(ctx); err != nil {
		return nil, err
	}
	for _, work := range backgroundWork {
		go work(ctx, e)
	}
	return e, nil
}

var backgroundWork []func(ctx context.Context, e *Engine)

// background registers work that runs in a goroutine of its own for as long as the engine does.
func background(work func(ctx context.Context, e *Engine)) {
	backgroundWork = append(backgroundWork, work)
}

// Version returns the server version to tell clients, which is the home node's.
func (e *Engine) Version() string {
	return e.Nodes.Dialect().Greeting(e.version)
}

// MaxPacket returns the size of the largest command that a client may send.
func (e *Engine) MaxPacket() int { return e.maxPacket }
