// Package localnodes runs real MySQL or MariaDB servers as child processes on loopback, for `shoal dev` and for
// tests. Their root user has no password.
//
// A node keeps its data and its port from one start to the next. No server outlives this process,
// however it ends.
package localnodes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// portFile, in a node's folder, holds its port.
const portFile = "port"

// Set is a group of servers that share a folder.
type Set struct {
	Nodes []*Node
	lock  *os.File
}

// Start runs count servers with their data under dir, creating those that are new, and returns when
// all accept clients.
func Start(ctx context.Context, dir string, count int) (*Set, error) {
	return StartWith(ctx, dir, count, Options{})
}

// Options are what tests change about their servers.
type Options struct {
	// Templates is a folder that keeps the data directory from which new nodes are copied. Sets that share it, even
	// in different processes, initialize a server only once.
	Templates string
	// Flags are added to each server's command line.
	Flags []string
	// Environment, if set, returns more variables for a server's process, as NAME=value.
	Environment func(server int) []string
}

// StartWith is like [Start], with options.
func StartWith(ctx context.Context, dir string, count int, options Options) (_ *Set, err error) {
	mysqld, err := Program("mysqld")
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	set := new(Set)
	set.lock, err = lockFolder(dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			set.Kill()
		}
	}()
	for i := range count {
		node := &Node{mysqld: mysqld, dir: nodeFolder(dir, i), flags: options.Flags}
		if options.Environment != nil {
			node.environment = options.Environment(i)
		}
		set.Nodes = append(set.Nodes, node)
	}
	if err := set.create(ctx, mysqld, options.Templates); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range set.Nodes {
		group.Go(func() error { return node.Start(ctx) })
	}
	return set, group.Wait()
}

// Count returns how many nodes have been created under dir.
func Count(dir string) int {
	for count := 0; ; count++ {
		if _, err := os.Stat(nodeFolder(dir, count)); err != nil {
			return count
		}
	}
}

func nodeFolder(dir string, i int) string { return filepath.Join(dir, "node"+strconv.Itoa(i)) }

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("%s is in use by another process: %w", dir, err)
	}
	return lock, nil
}

// create gives each new node a port and data.
func (s *Set) create(ctx context.Context, mysqld, templates string) error {
	if templates == "" {
		templates = filepath.Join(s.lock.Name(), "template")
		// An earlier start may have been killed before it removed its template.
		if err := os.RemoveAll(templates); err != nil {
			return err
		}
		defer os.RemoveAll(templates)
	}
	taken := map[string]bool{}
	for _, node := range s.Nodes {
		port, err := os.ReadFile(filepath.Join(node.dir, portFile))
		node.port = string(port)
		if errors.Is(err, fs.ErrNotExist) {
			err = node.create(ctx, templates, taken)
		}
		if err != nil {
			return err
		}
		// MySQL and MariaDB would damage each other's files.
		_, err = os.Stat(filepath.Join(node.dir, "mysql.ibd"))
		if madeByMariaDB := err != nil; madeByMariaDB != IsMariaDB() {
			return fmt.Errorf("%s was made by the other of MySQL and MariaDB than %s: set MYSQL_BIN to that one, "+
				"or use another folder", node.dir, mysqld)
		}
		taken[node.port] = true
	}
	return nil
}

// Stop shuts the servers down cleanly and waits for them.
func (s *Set) Stop() { s.stop(syscall.SIGTERM) }

// Kill ends the servers at once. They recover at their next start.
func (s *Set) Kill() { s.stop(syscall.SIGKILL) }

func (s *Set) stop(signal syscall.Signal) {
	var group errgroup.Group
	for _, node := range s.Nodes {
		group.Go(func() error { node.stop(signal); return nil })
	}
	_ = group.Wait()
	for _, node := range s.Nodes {
		if node.reservation != nil {
			_ = node.reservation.Close()
		}
	}
	_ = s.lock.Close()
}
