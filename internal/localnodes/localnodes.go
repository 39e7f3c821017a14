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
	"math/rand/v2"
	"net"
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
func Start(ctx context.Context, dir string, count int) (_ *Set, err error) {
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
		set.Nodes = append(set.Nodes, &Node{mysqld: mysqld, dir: nodeFolder(dir, i)})
	}
	if err := set.create(ctx, mysqld, filepath.Join(dir, "template")); err != nil {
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

// create gives each new node a port and data. Initializing takes seconds, so it is done once and copied.
func (s *Set) create(ctx context.Context, mysqld, template string) error {
	defer os.RemoveAll(template)
	initialized, taken := false, map[string]bool{}
	for _, node := range s.Nodes {
		port, err := os.ReadFile(filepath.Join(node.dir, portFile))
		if errors.Is(err, fs.ErrNotExist) {
			if !initialized {
				if err := initialize(ctx, mysqld, template); err != nil {
					return err
				}
				initialized = true
			}
			port = []byte(freePort(taken))
			err = os.WriteFile(filepath.Join(template, portFile), port, 0o600)
			if err == nil {
				err = copyFolder(node.dir, template)
			}
		}
		if err != nil {
			return err
		}
		// Either kind of server would damage the other's files.
		if _, err := os.Stat(filepath.Join(node.dir, "mysql.ibd")); (err != nil) != IsMariaDB() {
			return fmt.Errorf("%s was made by the other of MySQL and MariaDB than %s: set MYSQL_BIN to that one, "+
				"or use another folder", node.dir, mysqld)
		}
		node.port, taken[string(port)] = string(port), true
	}
	return nil
}

func initialize(ctx context.Context, mysqld, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	command, err := initializer(mysqld, dir)
	if err != nil {
		return err
	}
	process, err := spawn(dir, command)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		process.stop(syscall.SIGKILL)
		return context.Cause(ctx)
	case <-process.exited:
	}
	if process.err != nil {
		return process.failure()
	}
	// Without this file each copy makes up a server UUID of its own.
	return errors.Join(os.RemoveAll(filepath.Join(dir, "auto.cnf")), os.Remove(process.log))
}

func copyFolder(to, from string) error {
	partial := to + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(from)); err != nil {
		return err
	}
	// This fails rather than replace a folder that has data.
	return os.Rename(partial, to)
}

// freePort picks a port below the range of outgoing connections, so that it is likely to stay free.
func freePort(taken map[string]bool) string {
	var port string
	for range 100 {
		port = strconv.Itoa(20000 + rand.IntN(10000))
		if !taken[port] && checkFree(port) == nil {
			break
		}
	}
	return port
}

func checkFree(port string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, port))
	if err != nil {
		return err
	}
	return listener.Close()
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
	_ = s.lock.Close()
}
