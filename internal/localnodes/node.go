package localnodes

import (
	"context"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 2 * time.Minute
)

// Node is one server.
type Node struct {
	mysqld, dir, port string
	process           *process
}

// Address returns the node's host:port.
func (n *Node) Address() string { return net.JoinHostPort(loopback, n.port) }

// Start runs a node that is not running, and returns when it accepts clients.
func (n *Node) Start(ctx context.Context) (err error) {
	// Whoever else had the port would be taken for the node.
	if err := checkFree(n.port); err != nil {
		return fmt.Errorf("the node in %s needs its port: %w", n.dir, err)
	}
	// MariaDB cannot be told to keep away from all files.
	noFiles := "NULL"
	if IsMariaDB() {
		noFiles = os.DevNull
	}
	n.process, err = spawn(n.dir, server(n.mysqld, n.dir,
		"--bind-address="+loopback, "--port="+n.port, "--server-id="+n.port, "--socket=mysql.sock",
		"--pid-file=mysql.pid",
		"--loose-mysqlx=OFF", "--local-infile=ON", "--secure-file-priv="+noFiles,
		// Commits survive the death of the server, though not of the machine.
		"--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("mysqld did not start in %v; see %s",
		startTimeout, n.process.log))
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

// Kill ends the node as a crash would.
func (n *Node) Kill() { n.stop(syscall.SIGKILL) }

func (n *Node) stop(signal syscall.Signal) {
	if n.process != nil {
		n.process.stop(signal)
	}
}
