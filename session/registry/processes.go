package registry

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// MaxShownText is the most of a statement that the process list shows.
const MaxShownText = 65535

// activity is what a client is doing.
type activity struct {
	// since is when the statement began or ended.
	since time.Time
	// sql is the running statement, or nil. Its bytes are valid only under the client's lock.
	sql      []byte
	settings *vars.Settings
	// lockConnection is the id of the connection to the lock service while that holds named locks for the client.
	lockConnection uint32
	dumps          bool
}

// Publish tells other sessions what the client is running, if anything, and under which settings.
func (c *Client) Publish(sql []byte, settings *vars.Settings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity.since, c.activity.sql, c.activity.settings = time.Now(), sql, settings
}

// SetLockConnection tells other sessions which connection holds the client's named locks, or with 0 that none does.
func (c *Client) SetLockConnection(id uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity.lockConnection = id
}

// SetDumping tells other sessions whether the client is reading the binary log.
func (c *Client) SetDumping(dumps bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity.dumps = dumps
}

// Process is a client as any proxy may show it.
type Process struct {
	ID uint32
	// LockConnection is 0 unless the client holds named locks.
	LockConnection uint32 `json:"LockHolder"`
	// Connections has the id of the client's connection to each node, or 0.
	Connections          []uint32
	User, Host, Database string
	Seconds              int
	// SQL is nil while the client is idle.
	SQL *string
	// Dumps says that it is reading the binary log.
	Dumps bool
}

func (c *Client) process() Process {
	c.mu.Lock()
	a := c.activity
	a.sql = bytes.Clone(a.sql[:min(len(a.sql), MaxShownText)])
	c.mu.Unlock()
	p := Process{
		ID: c.ID, LockConnection: a.lockConnection, User: c.User, Host: c.Address(),
		Database: a.settings.Database(), Seconds: int(time.Since(a.since).Seconds()), Dumps: a.dumps,
	}
	if c.NodeConnections != nil {
		p.Connections = c.NodeConnections()
	}
	if a.sql != nil {
		p.SQL = new(a.settings.ToUTF8(WithoutSecrets(a.sql, a.settings.Mode)))
	}
	return p
}

func (r *Registry) localProcesses() (list []Process) {
	for _, c := range r.all() {
		list = append(list, c.process())
	}
	return list
}

// Processes returns the clients of all proxies in the order of their ids, and warns of proxies that did not answer.
func (r *Registry) Processes(ctx context.Context, warn func(sqlerr.Warning)) []Process {
	list := append(r.localProcesses(), cluster.Gather(ctx, r.processes, warn)...)
	slices.SortFunc(list, func(a, b Process) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// WithoutSecrets cuts a statement off where a password may follow. It may overwrite sql.
func WithoutSecrets(sql []byte, mode lex.Mode) []byte {
	var text lex.Text
	_ = text.Scan(sql, mode) // a statement that was cut short still has its tokens up to there
	for i, token := range text.Tokens {
		takesURL := text.Is(0, "CALL") && text.IsName(i) &&
			(strings.EqualFold(text.Name(i), "add_node") || strings.EqualFold(text.Name(i), "alter_node"))
		setsPassword := text.Is(i, "IDENTIFIED") || i == 1 && text.Is(0, "SET", "PASSWORD")
		quotesStatement := text.Is(0, "PREPARE") && text.Is(i, "FROM")
		if takesURL || setsPassword || quotesStatement {
			return append(sql[:token.End], " <secret>"...)
		}
	}
	return sql
}
