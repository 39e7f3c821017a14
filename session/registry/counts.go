package registry

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// countedKeywords start the statements that have a Com_ counter.
var countedKeywords = [...]string{"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "BEGIN", "COMMIT", "ROLLBACK"}

// Counts counts the statements of one client, or of all.
type Counts struct {
	all       atomic.Uint64
	byKeyword [len(countedKeywords)]atomic.Uint64
}

// Count counts a client's statement.
func (r *Registry) Count(c *Client, text *lex.Text) {
	c.Counts.all.Add(1)
	r.Counts.all.Add(1)
	for i, keyword := range countedKeywords {
		if text.Is(0, keyword) || keyword == "BEGIN" && text.Is(0, "START", "TRANSACTION") {
			c.Counts.byKeyword[i].Add(1)
			r.Counts.byKeyword[i].Add(1)
			return
		}
	}
}

// Totals is the counts of a proxy's clients.
type Totals struct {
	Clients                                   int64
	Calls, Arrivals, FailedLogins, TurnedAway uint64
}

// Totals returns the counts as they are now.
func (r *Registry) Totals() Totals {
	return Totals{
		Clients: r.connected.Load(), Calls: r.Counts.all.Load(),
		Arrivals: r.arrivals.Load(), FailedLogins: r.failedLogins.Load(), TurnedAway: r.turnedAway.Load(),
	}
}

// Statistics returns the answer to COM_STATISTICS.
func (r *Registry) Statistics() string {
	uptime, totals := time.Since(r.started).Seconds(), r.Totals()
	return fmt.Sprintf("Uptime: %d  Threads: %d  Questions: %d  Queries per second avg: %.3f",
		int(uptime), totals.Clients, totals.Calls, float64(totals.Calls)/max(uptime, 1))
}

// Status returns the status variables that are about clients: the session's of c, or the global ones if c is nil.
func (r *Registry) Status(c *Client) map[string]any {
	running := 0
	for _, other := range r.all() {
		if other.isRunning() {
			running++
		}
	}
	totals := r.Totals()
	values := map[string]any{
		"Aborted_connects":                  totals.FailedLogins,
		"Connection_errors_max_connections": totals.TurnedAway,
		"Connections":                       totals.Arrivals,
		"Max_used_connections":              r.mostConnected.Load(),
		"Queries":                           totals.Calls,
		"Threads_connected":                 totals.Clients,
		"Threads_running":                   running,
		"Uptime":                            int(time.Since(r.started).Seconds()),
	}
	counts := &r.Counts
	if c != nil {
		counts = &c.Counts
		values["Ssl_cipher"], values["Ssl_version"], values["Compression"] = c.Cipher, c.TLSVersion, "OFF"
		if c.Has(mysql.CLIENT_COMPRESS | mysql.CLIENT_ZSTD_COMPRESSION_ALGORITHM) {
			values["Compression"] = "ON"
		}
	}
	values["Questions"] = counts.all.Load()
	for i, keyword := range countedKeywords {
		values["Com_"+strings.ToLower(keyword)] = counts.byKeyword[i].Load()
	}
	return values
}
