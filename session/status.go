package session

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// countedKeywords start the statements that have a Com_ counter.
var countedKeywords = [...]string{"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "BEGIN", "COMMIT", "ROLLBACK"}

// statementCounts counts the statements of a client, or of all.
type statementCounts struct {
	all       atomic.Uint64
	byKeyword [len(countedKeywords)]atomic.Uint64
}

func (s *Session) countStatement(text *lex.Text) {
	s.startMeasuring(text)
	own, global := &s.counts, &s.engine.counts
	own.all.Add(1)
	global.all.Add(1)
	for i, keyword := range countedKeywords {
		if text.Is(0, keyword) || keyword == "BEGIN" && text.Is(0, "START", "TRANSACTION") {
			own.byKeyword[i].Add(1)
			global.byKeyword[i].Add(1)
			return
		}
	}
}

// Statistics returns the answer to COM_STATISTICS.
func (e *Engine) Statistics() string {
	uptime, questions := time.Since(e.started).Seconds(), e.counts.all.Load()
	return fmt.Sprintf("Uptime: %d  Threads: %d  Questions: %d  Queries per second avg: %.3f",
		int(uptime), e.connected.Load(), questions, float64(questions)/max(uptime, 1))
}

// ownStatus returns the status variables that are about Shoal's clients.
func (s *Session) ownStatus(global bool) map[string]any {
	e, counts, running := s.engine, &s.counts, 0
	for _, other := range e.allSessions() {
		if other.interrupts.isRunning() {
			running++
		}
	}
	values := map[string]any{
		"Uptime": int(time.Since(e.started).Seconds()), "Queries": e.counts.all.Load(),
		"Threads_connected": e.connected.Load(), "Threads_running": running,
		"Max_used_connections": e.mostConnected.Load(),
		"Connections":          e.arrivals.Load(), "Aborted_connects": e.failedLogins.Load(),
		"Connection_errors_max_connections": e.turnedAway.Load(),
	}
	if global {
		counts = &e.counts
	} else {
		values["Ssl_cipher"], values["Ssl_version"], values["Compression"] = s.login.Cipher, s.login.TLSVersion, "OFF"
		if s.hasCapability(mysql.CLIENT_COMPRESS | mysql.CLIENT_ZSTD_COMPRESSION_ALGORITHM) {
			values["Compression"] = "ON"
		}
	}
	values["Questions"] = counts.all.Load()
	for i, keyword := range countedKeywords {
		values["Com_"+strings.ToLower(keyword)] = counts.byKeyword[i].Load()
	}
	return values
}

// These match the nodes' counters whose sum says something of the cluster. Those of work can also be
// had for one connection, which is nobody's in particular.
var (
	storageCounters = regexp.MustCompile(
		`^Innodb_(buffer_pool_(pages|bytes|read|write)|data_|log_|os_log_|pages_|rows_|row_lock_(current_waits|waits|time$))`)
	workCounters = regexp.MustCompile(`^(Handler_|Created_tmp_|Select_|Sort_|Open|Table_|Slow_queries)`)
)

func (s *Session) amendStatus(ctx context.Context, text *lex.Text, shown *shards.Result) error {
	global := text.Is(1, "GLOBAL")
	summed := func(name []byte) bool { return storageCounters.Match(name) || global && workCounters.Match(name) }
	values := s.ownStatus(global)
	if slices.ContainsFunc(shown.Rows, func(row shards.Row) bool { return summed(row[0]) }) {
		results, err := s.fetchEverywhere(ctx, "SHOW GLOBAL STATUS")
		if err != nil {
			return err
		}
		for _, result := range results {
			for _, row := range result.Rows {
				sum, _ := values[string(row[0])].(uint64)
				if summed(row[0]) {
					values[string(row[0])] = sum + unsigned(row[1])
				}
			}
		}
	}
	// The home node has all these names, and has chosen among them.
	shown.Rows = slices.DeleteFunc(shown.Rows, func(row shards.Row) bool { return values[string(row[0])] == nil })
	for _, row := range shown.Rows {
		row[1] = fmt.Append([]byte{}, values[string(row[0])])
	}
	return nil
}

func (s *Session) amendVariables(_ context.Context, text *lex.Text, shown *shards.Result) error {
	global := text.Is(1, "GLOBAL")
	// A dump that carried one node's transaction ids could not be restored.
	values := map[string]string{"gtid_mode": "OFF", "max_connections": strconv.Itoa(s.engine.maxConnections)}
	kept := s.keptVariables(global)
	maps.Copy(values, kept)
	for _, row := range shown.Rows {
		name := string(row[0])
		if value, ok := values[name]; ok {
			row[1] = append([]byte{}, value...)
		} else if value, ok := s.ownVariable(name); ok && !global && !value.Null {
			row[1] = value.AppendText([]byte{})
		}
		delete(kept, name)
	}
	for name, value := range kept {
		shown.Rows = append(shown.Rows, [][]byte{[]byte(name), []byte(value)})
	}
	slices.SortStableFunc(shown.Rows, func(a, b shards.Row) int { return bytes.Compare(a[0], b[0]) })
	return nil
}
