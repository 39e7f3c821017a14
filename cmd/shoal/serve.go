package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/proxy"
	"github.com/shoal-sql/shoal/internal/session"
	"github.com/shoal-sql/shoal/internal/shards"
)

const defaultListen = "127.0.0.1:3307"

// proxyConfig is what it takes to run a proxy.
type proxyConfig struct {
	listen     string
	maxClients int
	memoryMiB  int64
	pools      shards.Options
	catalog    catalog.Options
	tls        tlsConfig
	logLevel   slog.Level
}

func (c *proxyConfig) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.listen, "listen", defaultListen, "`address` that clients connect to")
	flags.IntVar(&c.maxClients, "max-connections", proxy.DefaultMaxConnections, "clients that may be connected at once")
	flags.Int64Var(&c.memoryMiB, "query-memory-mib", 2048, "`MiB` that all queries together may hold before they spill to disk")
	flags.IntVar(&c.pools.PoolSize, "pool-size", shards.DefaultPoolSize, "connections to each node that may be in use at once")
	flags.DurationVar(&c.pools.WaitTimeout, "pool-timeout", shards.DefaultWaitTimeout, "longest wait for a free connection")
	flags.DurationVar(&c.pools.DialTimeout, "dial-timeout", shards.DefaultDialTimeout, "longest time to connect to a node")
	c.tls.addFlags(flags)
	flags.TextVar(&c.logLevel, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
}

// open checks the settings and takes the address, so that a mistake shows before any slow work.
func (c *proxyConfig) open() (net.Listener, error) {
	if c.maxClients < 1 || c.memoryMiB < 1 || c.pools.PoolSize < 1 || c.pools.WaitTimeout <= 0 || c.pools.DialTimeout <= 0 {
		return nil, errors.New("--max-connections, --query-memory-mib, --pool-size, --pool-timeout and --dial-timeout must be positive")
	}
	if err := c.tls.load(); err != nil {
		return nil, err
	}
	c.pools.TLS = c.tls.toNodes
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: c.logLevel})))
	return net.Listen("tcp", c.listen)
}

// serve runs a proxy until ctx is done. It calls ready once the catalog is open.
func (c *proxyConfig) serve(ctx context.Context, listener net.Listener, nodes []shards.Node, ready func()) error {
	cluster := shards.NewCluster(nodes, c.pools)
	defer cluster.Close()
	tables, err := catalog.Open(ctx, cluster, c.catalog)
	if err != nil {
		return err
	}
	engine, err := session.NewEngine(ctx, cluster, tables)
	if err != nil {
		return err
	}
	engine.Memory.Limit = c.memoryMiB << 20
	server, err := proxy.New(engine, tables, slog.Default())
	if err != nil {
		return err
	}
	server.MaxConnections = c.maxClients
	server.Secure(c.tls.toClients)
	ready()
	server.Serve(ctx, listener)
	return nil
}

func serveCommand() *ffcli.Command {
	var config proxyConfig
	var urls []string
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	config.addFlags(flags)
	// URLs are checked later, because the flag package would print a bad one, password and all.
	flags.Func("node", "mysql://user:password@host:port of a node, the home node first; repeat it, or separate `URLs` by spaces", func(list string) error {
		urls = append(urls, strings.Fields(list)...)
		return nil
	})
	flags.BoolVar(&config.catalog.AllowEmptyPassword, "allow-empty-password", false,
		"create a cluster even if SHOAL_ROOT_PASSWORD is not set")

	return subcommand(flags, "shoal serve --node URL [--node URL ...] [flags]", "Run a proxy in front of MySQL nodes", func(ctx context.Context) (err error) {
		if len(urls) == 0 {
			return errors.New("serve needs at least one --node mysql://user:password@host:port")
		}
		nodes := make([]shards.Node, len(urls))
		for i, url := range urls {
			if nodes[i], err = shards.ParseNode(url); err != nil {
				return fmt.Errorf("--node number %d: %w", i+1, err)
			}
		}
		listener, err := config.open()
		if err != nil {
			return err
		}
		defer listener.Close()
		config.catalog.RootPassword = os.Getenv("SHOAL_ROOT_PASSWORD")
		return config.serve(ctx, listener, nodes, func() { slog.Info("serving", "address", listener.Addr()) })
	})
}
