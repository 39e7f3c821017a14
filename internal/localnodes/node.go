package localnodes

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const (
	loopback     = "127.0.0.1"
	socketFile   = "mysql.sock"
	startTimeout = 2 * time.Minute
)

// Node is one server.
type Node struct {
	mysqld, dir, port  string
	flags, environment []string
	process            *process
	// reservation keeps other sets from choosing the port. Only a node that this process created has one.
	reservation io.Closer
}

// create gives a new node a port that is not among those taken, and a copy of the template.
func (n *Node) create(ctx context.Context, templates string, taken map[string]bool) error {
	source, err := template(ctx, n.mysqld, templates)
	if err != nil {
		return err
	}
	n.port, n.reservation, err = reservePort(taken)
	if err != nil {
		return err
	}
	return n.fill(source)
}

// Wipe replaces the data of a node that is not running by that of a new one.
func (n *Node) Wipe(ctx context.Context, templates string) error {
	source, err := template(ctx, n.mysqld, templates)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(n.dir); err != nil {
		return err
	}
	// As a replica, it would skip the transactions that have its old id.
	n.flags = append(slices.Clip(n.flags), fmt.Sprint("--server-id=", 1<<16+rand.Int32N(1<<30)))
	return n.fill(source)
}

// fill makes the node's folder as a copy of another.
func (n *Node) fill(source string) error {
	partial := n.dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(source)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(partial, portFile), []byte(n.port), 0o600); err != nil {
		return err
	}
	// This fails rather than replace a folder that has data.
	return os.Rename(partial, n.dir)
}

// Address returns the node's host:port.
func (n *Node) Address() string { return net.JoinHostPort(loopback, n.port) }

// Start runs a node that is not running, and returns when it accepts clients.
func (n *Node) Start(ctx context.Context) (err error) {
	// If another server listened on the port, it would be mistaken for the node.
	if err := checkFree(n.port); err != nil {
		return fmt.Errorf("the node in %s needs its port: %w", n.dir, err)
	}
	// A killed server leaves its process id in this file, and MySQL refuses to start while any process has that id,
	// even an unreaped one. The free port shows that the server is gone.
	if err := os.RemoveAll(filepath.Join(n.dir, socketFile+".lock")); err != nil {
		return err
	}
	// MariaDB has no value of secure-file-priv that forbids all files, so it gets a path that holds none.
	noFiles := "NULL"
	if IsMariaDB() {
		noFiles = os.DevNull
	}
	command := server(n.mysqld, n.dir,
		"--bind-address="+loopback, "--port="+n.port, "--server-id="+n.port,
		"--socket="+socketFile, "--pid-file=mysql.pid",
		"--loose-mysqlx=OFF", "--local-infile=ON", "--secure-file-priv="+noFiles,
		// Commits survive the death of the server, though not of the machine.
		"--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0")
	n.process, err = spawn(n.dir, slices.Concat([]string{"env"}, n.environment, command, n.flags))
	if err != nil {
		return err
	}
	tooSlow := fmt.Errorf("mysqld did not start in %v; see %s", startTimeout, n.process.log)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, tooSlow)
	defer cancel()
	for !n.accepts(ctx) {
		select {
		case <-n.process.exited:
			return n.process.failure()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (n *Node) accepts(ctx context.Context) bool {
	conn, err := client.ConnectWithContext(ctx, n.Address(), "root", "", "", time.Second, func(c *client.Conn) error {
		c.ReadTimeout = time.Second
		return nil
	})
	return err == nil && conn.Quit() == nil
}

// Signal sends a signal to a node that is running.
func (n *Node) Signal(signal syscall.Signal) error { return n.process.command.Process.Signal(signal) }

// ProcessID returns the id of the node's latest process.
func (n *Node) ProcessID() int { return n.process.command.Process.Pid }

// Exited is closed once that process has ended.
func (n *Node) Exited() <-chan struct{} { return n.process.exited }

// Kill ends the node as a crash would.
func (n *Node) Kill() { n.stop(syscall.SIGKILL) }

func (n *Node) stop(signal syscall.Signal) {
	if n.process != nil {
		n.process.stop(signal)
	}
}
