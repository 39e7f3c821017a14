package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/peterbourgon/ff/v3/ffcli"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/shards"
)

// maxDevNodes keeps a typing mistake from filling the machine with servers.
const maxDevNodes = 16

// devHTTP is the usual address of the status page. If that is taken, any port will do.
const devHTTP = "127.0.0.1:3380"

func devCommand() *ffcli.Command {
	config := proxyConfig{http: devHTTP}
	config.services.AllowEmptyPassword, config.services.Volatile = true, true
	flags := flag.NewFlagSet("dev", flag.ExitOnError)
	config.addFlags(flags)
	count := flags.Int("nodes", 4, "number of MySQL servers")
	dir := flags.String("dir", ".shoal-dev", "`folder` that keeps their data between runs")
	return subcommand(flags, "shoal dev [flags]", "Run local MySQL nodes with sample data, and a proxy",
		func(ctx context.Context) error {
			return runDev(ctx, &config, *dir, *count)
		})
}

func runDev(ctx context.Context, config *proxyConfig, dir string, count int) error {
	if count < 1 || count > maxDevNodes {
		return fmt.Errorf("--nodes must be from 1 to %d", maxDevNodes)
	}
	// The sample is loaded last, so its marker says that the cluster is complete.
	marker := filepath.Join(dir, "sample-loaded")
	_, err := os.Stat(marker)
	loaded := err == nil
	if existing := localnodes.Count(dir); existing > count || loaded && existing < count {
		return fmt.Errorf("%s holds a cluster of %d nodes: pass --nodes %[2]d, or another --dir", dir, existing)
	}
	if config.http == devHTTP && !isFree(devHTTP) {
		config.http = "127.0.0.1:0"
	}
	listener, err := config.open()
	if err != nil {
		return err
	}
	defer listener.Close()
	if !isLoopback(listener) || config.web != nil && !isLoopback(config.web) {
		return errors.New("dev has no password, so it listens only on a loopback address; use serve for others")
	}

	server := "MySQL"
	if localnodes.IsMariaDB() {
		server = "MariaDB"
	}
	fmt.Printf("Starting %d %s nodes in %s ...\n", count, server, dir)
	set, err := localnodes.Start(ctx, dir, count)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("Stopping the nodes ...")
		set.Stop()
	}()
	var nodes []shards.Node
	for _, node := range set.Nodes {
		nodes = append(nodes, shards.Node{Address: node.Address(), User: "root"})
	}

	group, ctx := errgroup.WithContext(ctx)
	welcome := func() error {
		if !loaded {
			fmt.Println("Loading the sample database ...")
			if err := loadShop(ctx, listener.Addr().String()); err != nil {
				return fmt.Errorf("loading the sample database: %w", err)
			}
			if err := os.WriteFile(marker, nil, 0o600); err != nil {
				return err
			}
		}
		printBanner(listener.Addr(), config.consoleURL(), nodes)
		return nil
	}
	group.Go(func() error { return config.serve(ctx, listener, nodes, func() { group.Go(welcome) }) })
	return group.Wait()
}

func isLoopback(listener net.Listener) bool { return addressOf(listener.Addr()).Addr().IsLoopback() }

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

func printBanner(address net.Addr, page string, nodes []shards.Node) {
	client, err := localnodes.Program("mysql")
	if err != nil {
		client = "mysql"
	}
	host, port, _ := net.SplitHostPort(address.String())
	fmt.Printf("\nShoal is ready. Connect with:\n\n  %s -h %s -P %s -u root shop\n\nThen try:\n", client, host, port)
	for _, query := range shopQueries {
		fmt.Printf("\n  -- %s\n  %s;\n", query.purpose, query.sql)
	}
	if page != "" {
		fmt.Printf("\nThe status page is at %s (root, no password).\n", page)
	}
	fmt.Print("\nPut EXPLAIN before a query to see what the nodes are asked. They listen on:\n\n ")
	for _, node := range nodes {
		fmt.Print(" ", node.Address)
	}
	fmt.Print("\n\nCtrl-C stops everything and keeps the data.\n")
}
