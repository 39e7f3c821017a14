package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/console"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/proxy"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/shards"
)

const defaultListen = "127.0.0.1:3307"

// proxyConfig holds the flags that serve and dev share.
type proxyConfig struct {
	listen, http string
	httpTLS      bool
	maxClients   int
	balancers    []netip.Prefix
	memoryMiB    int64
	pools        shards.Options
	services     services.Options
	tls          tlsConfig
	logs         logConfig
	gossip       gossipConfig

	drainTimeout, statistics time.Duration

	// web is the listener for HTTP, or nil.
	web net.Listener
}

func (c *proxyConfig) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.listen, "listen", defaultListen, "`address` that clients connect to")
	flags.StringVar(&c.http, "http", c.http, "`address` for health checks, metrics and the status page")
	flags.BoolVar(&c.httpTLS, "http-tls", false, "serve those under TLS, with the certificate that clients see")
	flags.IntVar(&c.maxClients, "max-connections", proxy.DefaultMaxConnections, "clients that may be connected at once")
	flags.Func("proxy-protocol-from", "`addresses` or networks of load balancers that send the PROXY protocol",
		func(list string) error {
			networks, err := proxy.ParseBalancers(list)
			c.balancers = append(c.balancers, networks...)
			return err
		})
	flags.Int64Var(&c.memoryMiB, "query-memory-mib", 2048,
		"`MiB` that all queries together may hold before they spill to disk")
	flags.DurationVar(&c.statistics, "statistics-interval", 5*time.Second,
		"time between looks for tables whose statistics are old; 0 for never")
	flags.IntVar(&c.pools.PoolSize, "pool-size", shards.DefaultPoolSize,
		"connections to each node that may be in use at once")
	flags.DurationVar(&c.pools.WaitTimeout, "pool-timeout", shards.DefaultWaitTimeout,
		"longest wait for a free connection")
	flags.DurationVar(&c.pools.DialTimeout, "dial-timeout", shards.DefaultDialTimeout,
		"longest time to connect to a node")
	c.tls.addFlags(flags)
	flags.DurationVar(&c.pools.NodeTimeout, "node-timeout", shards.DefaultNodeTimeout,
		"how long a node may be silent before its statements fail")
	flags.DurationVar(&c.pools.FailoverTimeout, "failover-timeout", shards.DefaultFailoverTimeout,
		"how long statements wait for a replica set to get a new primary")
	flags.DurationVar(&c.drainTimeout, "drain-timeout", proxy.DefaultGrace,
		"how long transactions may go on after SIGTERM")
	c.logs.addFlags(flags)
	c.gossip.addFlags(flags)
}

// open checks the settings and takes the address, so that a mistake shows before any slow work.
func (c *proxyConfig) open() (net.Listener, error) {
	if c.maxClients < 1 || c.memoryMiB < 1 || c.pools.PoolSize < 1 || c.pools.WaitTimeout <= 0 ||
		c.pools.DialTimeout <= 0 {
		return nil, errors.New(
			"--max-connections, --query-memory-mib, --pool-size, --pool-timeout and --dial-timeout must be positive")
	}
	if c.pools.NodeTimeout <= 0 || c.pools.FailoverTimeout <= 0 || c.drainTimeout < 0 {
		return nil, errors.New(
			"--failover-timeout and --node-timeout must be positive, and --drain-timeout must not be negative")
	}
	if err := errors.Join(c.tls.load(), c.logs.open()); err != nil {
		return nil, err
	}
	c.pools.TLS, c.pools.NoTLS = c.tls.toNodes, c.tls.nodeMode == "off"
	if c.http != "" {
		var err error
		c.web, err = net.Listen("tcp", c.http)
		if err != nil {
			return nil, fmt.Errorf("--http: %w", err)
		}
	}
	return net.Listen("tcp", c.listen)
}

// consoleURL returns where the status page is, or "".
func (c *proxyConfig) consoleURL() string {
	switch {
	case c.web == nil:
		return ""
	case c.httpTLS:
		return "https://" + c.gossip.reachable(c.web) + "/"
	}
	return "http://" + c.gossip.reachable(c.web) + "/"
}

// serve runs a proxy until stop is done and its clients have drained. It calls ready once the catalog is open.
func (c *proxyConfig) serve(stop context.Context, listener net.Listener, nodes []shards.Node, ready func()) error {
	if err := c.gossip.resolve(listener.Addr(), nodes[0].Servers()); err != nil {
		return err
	}
	// The lease, recovery and gossip must outlast stop while clients drain. Until the proxy has started, it has no
	// clients, and stop ends everything at once.
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	started := context.AfterFunc(stop, cancel)

	c.pools.Memory = &spill.Memory{Limit: c.memoryMiB << 20}
	pools := shards.NewCluster(nodes, c.pools)
	go pools.Maintain(ctx)
	defer pools.Close()
	shared, err := services.Open(ctx, pools, c.services)
	if err != nil {
		return err
	}
	engine, err := session.NewEngine(ctx, shared)
	if err != nil {
		return err
	}
	engine.SlowLog = c.logs.slow
	if c.statistics > 0 {
		go admin.KeepStatistics(ctx, shared, c.statistics)
	}
	server, err := proxy.New(engine, slog.Default())
	if err != nil {
		return err
	}
	server.MaxConnections, server.Grace, server.Balancers = c.maxClients, c.drainTimeout, c.balancers
	server.Secure(c.tls.toClients)
	self := cluster.Descriptor{
		Clients: c.gossip.reachable(listener), HTTP: c.consoleURL(), Version: version(), Started: time.Now(),
	}
	leave, err := shared.Peers.Start(self, c.gossip.bind, c.gossip.advertise)
	if err != nil {
		return fmt.Errorf("joining the other proxies: %w", err)
	}
	defer leave()
	defer cancel()
	if web := c.web; web != nil {
		if c.httpTLS {
			web = tls.NewListener(web, server.TLS())
		}
		go console.New(engine, server, version()).Serve(ctx, web)
	}
	if started() {
		ready()
		server.Serve(stop, listener)
	}
	return nil
}

func serveCommand() *ffcli.Command {
	var config proxyConfig
	var urls []string
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	config.addFlags(flags)
	// URLs are checked later, because the flag package would print a bad one, password and all.
	flags.Func("node",
		"mysql://user:password@host:port[,host:port...] of a node, the home node first; "+
			"repeat it, or separate `URLs` by spaces",
		func(list string) error {
			urls = append(urls, strings.Fields(list)...)
			return nil
		})
	flags.BoolVar(&config.services.AllowEmptyPassword, "allow-empty-password", false,
		"create a cluster even if SHOAL_ROOT_PASSWORD is not set")

	return subcommand(flags, "shoal serve --node URL [--node URL ...] [flags]", "Run a proxy in front of MySQL nodes",
		func(ctx context.Context) (err error) {
			if len(urls) == 0 {
				return errors.New("serve needs at least one --node mysql://user:password@host:port")
			}
			nodes := make([]shards.Node, len(urls))
			for i, url := range urls {
				nodes[i], err = shards.ParseNode(url)
				if err != nil {
					return fmt.Errorf("--node number %d: %w", i+1, err)
				}
			}
			listener, err := config.open()
			if err != nil {
				return err
			}
			defer listener.Close()
			config.services.RootPassword = os.Getenv("SHOAL_ROOT_PASSWORD")
			config.services.OldNodePassword = os.Getenv("SHOAL_OLD_NODE_PASSWORD")
			return config.serve(ctx, listener, nodes, func() {
				slog.Info("serving", "address", listener.Addr().String(), "http", config.consoleURL(),
					"version", version())
			})
		})
}
