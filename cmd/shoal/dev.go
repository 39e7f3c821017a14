package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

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
	count := flags.Int("nodes", 0, "number of nodes; without it 4, or 2 with --replicas")
	replicas := flags.Int("replicas", 0, "further servers in each node, which is then a replication group")
	dir := flags.String("dir", ".shoal-dev", "`folder` that keeps their data between runs")
	return subcommand(flags, "shoal dev [flags]", "Run local MySQL nodes with sample data, and a proxy",
		func(ctx context.Context) error {
			isGiven := false
			flags.Visit(func(f *flag.Flag) { isGiven = isGiven || f.Name == "nodes" })
			if !isGiven {
				*count = map[bool]int{false: 4, true: 2}[*replicas > 0]
			}
			return runDev(ctx, &config, *dir, *count, *replicas)
		})
}

// checkDevFolder makes sure that a folder has no cluster of another shape. loaded says that its cluster is complete.
func checkDevFolder(dir string, count, replicas int, loaded bool) error {
	const maxGroup = 9
	switch {
	case count < 1 || count > maxDevNodes:
		return fmt.Errorf("--nodes must be from 1 to %d", maxDevNodes)
	case replicas != 0 && (replicas < 2 || replicas >= maxGroup || count*(1+replicas) > maxDevNodes):
		return fmt.Errorf("--replicas must be 0, or from 2 to %d with at most %d servers in all",
			maxGroup-1, maxDevNodes)
	case replicas > 0 && localnodes.IsMariaDB():
		return errors.New("--replicas needs MySQL, since MariaDB has no Group Replication")
	}
	stored, _ := os.ReadFile(filepath.Join(dir, replicasFile)) // a cluster without replicas has none
	had, _ := strconv.Atoi(string(stored))
	servers := localnodes.Count(dir)
	if servers > 0 && had != replicas {
		return fmt.Errorf("%s holds a cluster with %d replicas: pass --replicas %[2]d, or another --dir", dir, had)
	}
	if existing := servers / (1 + replicas); existing > count || loaded && existing < count {
		return fmt.Errorf("%s holds a cluster of %d nodes: pass --nodes %[2]d, or another --dir", dir, existing)
	}
	return nil
}

// replicasFile, in the folder, holds the value of --replicas.
const replicasFile = "replicas"

// startDevServers starts the servers. Without replicas, each is a group of its own that does not replicate.
func startDevServers(ctx context.Context, dir string, count, replicas int) (*localnodes.Set, error) {
	server := "MySQL"
	if localnodes.IsMariaDB() {
		server = "MariaDB"
	}
	if replicas == 0 {
		fmt.Printf("Starting %d %s nodes in %s ...\n", count, server, dir)
		return localnodes.Start(ctx, dir, count)
	}
	fmt.Printf("Starting %d groups of %d %s servers in %s ...\n", count, 1+replicas, server, dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, replicasFile), []byte(strconv.Itoa(replicas)), 0o600); err != nil {
		return nil, err
	}
	set, err := localnodes.StartWith(ctx, dir, count*(1+replicas), localnodes.Options{Flags: localnodes.GroupFlags})
	if err != nil {
		return nil, err
	}
	if err := formGroups(ctx, set.Groups(1+replicas)); err != nil {
		set.Stop()
		return nil, err
	}
	return set, nil
}

func runDev(ctx context.Context, config *proxyConfig, dir string, count, replicas int) error {
	// The sample is loaded last, so its marker says that the cluster is complete.
	marker := filepath.Join(dir, "sample-loaded")
	_, err := os.Stat(marker)
	loaded := err == nil
	if err := checkDevFolder(dir, count, replicas, loaded); err != nil {
		return err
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

	set, err := startDevServers(ctx, dir, count, replicas)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("Stopping the nodes ...")
		set.Stop()
	}()
	var nodes []shards.Node
	groups := set.Groups(1 + replicas)
	for _, servers := range groups {
		nodes = append(nodes, shards.Node{Address: servers.Address(), User: "root"})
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
		if replicas > 0 {
			printGroups(ctx, groups)
			for _, servers := range groups {
				for _, member := range servers {
					group.Go(func() error { keepRunning(ctx, servers, member); return nil })
				}
			}
		}
		fmt.Print("\nCtrl-C stops everything and keeps the data.\n")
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
	fmt.Println()
}
