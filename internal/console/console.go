// Package console is a proxy's HTTP side: health checks, Prometheus metrics, profiles and the status page.
//
// Health and metrics are open to whoever can connect, and hold no names of tables and no SQL. The rest
// takes an administrator's login, and is refused to requests that another site has caused.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/proxy"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/session/sysview"
)

//go:embed page
var embedded embed.FS

// Console serves one proxy's HTTP requests.
type Console struct {
	engine  *session.Engine
	proxy   *proxy.Server
	version string
	history history
}

// New returns the console of a proxy.
func New(engine *session.Engine, server *proxy.Server, version string) *Console {
	return &Console{engine: engine, proxy: server, version: version}
}

// Serve answers requests until ctx is done.
func (c *Console) Serve(ctx context.Context, listener net.Listener) {
	go c.history.keep(ctx, &c.engine.Statements)
	server := &http.Server{
		Handler: c.routes(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(listener)
	if ctx.Err() == nil {
		slog.Error("stopped serving HTTP", "error", err)
	}
}

func (c *Console) routes() http.Handler {
	page, _ := fs.Sub(embedded, "page") // fails only for a malformed name
	private := http.NewServeMux()
	private.Handle("GET /", http.FileServerFS(page))
	private.HandleFunc("GET /api/views/{name}", c.view)
	private.HandleFunc("GET /api/history", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, c.history.points())
	})
	private.HandleFunc("GET /api/advice", c.advice)
	private.HandleFunc("POST /api/plan", c.plan)
	private.HandleFunc("GET /debug/pprof/", pprof.Index)
	private.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	private.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	// The command line may hold the nodes' passwords.
	private.Handle("GET /debug/pprof/cmdline", http.NotFoundHandler())

	open := http.NewServeMux()
	open.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { c.health(w, r, false) })
	open.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { c.health(w, r, true) })
	open.Handle("GET /metrics", c.metrics())
	open.Handle("/", c.guarded(private))
	return open
}

// health answers the liveness and readiness checks. A node that is down does not fail them: every proxy would then
// fail, and clients would lose the healthy nodes' rows too.
func (c *Console) health(w http.ResponseWriter, r *http.Request, wantsReady bool) {
	switch vitals := c.engine.Views.Vitals(); {
	case vitals.Draining:
		http.Error(w, "draining", http.StatusServiceUnavailable)
	case wantsReady && !c.engine.Member.CanServe(r.Context()):
		http.Error(w, "no node can be used", http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, "ok")
	}
}

func (c *Console) view(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	views := []string{
		"nodes", "servers", "failovers", "proxies", "tables", "shards", "statements", "jobs", "log_readers",
	}
	if !slices.Contains(views, name) {
		http.NotFound(w, r)
		return
	}
	rows, gaps := c.engine.Views.Read(r.Context(), name)
	if name == "proxies" {
		rows, gaps = c.withDeadProxies(r.Context(), rows, gaps)
	}
	reply(w, http.StatusOK, map[string]any{"rows": rows, "gaps": append([]string{}, gaps...)})
}

func (c *Console) advice(w http.ResponseWriter, r *http.Request) {
	gaps := []string{}
	rows, err := c.engine.Views.Advise(r.Context(), r.FormValue("database"), func(gap sqlerr.Warning) {
		gaps = append(gaps, gap.Message)
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	reply(w, http.StatusOK, map[string]any{"rows": sysview.ByName(sysview.AdviceColumns, rows), "gaps": gaps})
}

// withDeadProxies adds the proxies that are no longer members, so that the page does not take the rest for all.
func (c *Console) withDeadProxies(
	ctx context.Context, rows []map[string]any, gaps []string,
) ([]map[string]any, []string) {
	dead, err := c.engine.Peers.Dead(ctx)
	if err != nil {
		gaps = append(gaps, "Proxies that have died cannot be listed without the home node.")
	}
	for _, proxy := range dead {
		rows = append(rows, map[string]any{
			"address": proxy.Clients, "version": proxy.Version, "state": "dead",
			"died_at": proxy.Expelled.UTC().Format(time.DateTime),
		})
	}
	return rows, gaps
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
