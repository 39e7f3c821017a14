package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

const shardCount = 4

// rig owns the processes and files of one suite.
type rig struct {
	ctx      context.Context
	dir      string
	cleanups []func()
}

// failure ends a suite, by way of a panic that withRig catches.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func withRig(ctx context.Context, run func(*rig)) (err error) {
	r := &rig{ctx: ctx}
	r.dir, err = os.MkdirTemp("", "shoal-bench-")
	if err != nil {
		return err
	}
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		_ = os.RemoveAll(r.dir)
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	run(r)
	return nil
}

// output runs a program to its end.
func (r *rig) output(program string, arguments ...string) string {
	output, err := exec.CommandContext(r.ctx, program, arguments...).CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", program, err, output))
	}
	return string(output)
}

// mysql starts servers with 1 GiB buffer pools.
func (r *rig) mysql(count int, flags ...string) (servers []*server) {
	dir := must(os.MkdirTemp(r.dir, "nodes"))
	set := must(localnodes.StartWith(r.ctx, dir, count, localnodes.Options{Flags: flags}))
	r.cleanups = append(r.cleanups, set.Kill)
	for _, node := range set.Nodes {
		s := r.connect(node.Address(), nil)
		// With exact statistics, MySQL's plans are the same in every run.
		s.exec("SET GLOBAL innodb_buffer_pool_size = 1073741824, GLOBAL innodb_stats_persistent_sample_pages = 10000")
		servers = append(servers, s)
	}
	return servers
}

// shoal builds the proxy and starts it in front of the nodes.
func (r *rig) shoal(nodes []*server) *server {
	binary := filepath.Join(must(os.MkdirTemp(r.dir, "proxy")), "shoal")
	address := freeAddress()
	r.output("go", "build", "-o", binary, "github.com/shoal-sql/shoal/cmd/shoal")
	arguments := []string{"serve", "--listen", address, "--allow-empty-password"}
	for _, node := range nodes {
		arguments = append(arguments, "--node", "mysql://root@"+node.address)
	}
	s := r.start(address, binary, arguments...)
	s.sharded = true
	return s
}

// haproxy starts a proxy that only copies bytes, which is the least that a proxy can cost.
func (r *rig) haproxy(nodes []*server) *server {
	address := freeAddress()
	config := fmt.Appendf(nil,
		"defaults\n mode tcp\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n"+
			"listen mysql\n bind %s\n balance roundrobin\n", address)
	for i, node := range nodes {
		config = fmt.Appendf(config, " server node%d %s\n", i, node.address)
	}
	file := filepath.Join(must(os.MkdirTemp(r.dir, "haproxy")), "haproxy.cfg")
	check(os.WriteFile(file, config, 0o600))
	return r.start(address, "haproxy", "-db", "-f", file)
}

func (r *rig) start(address, program string, arguments ...string) *server {
	command := exec.CommandContext(r.ctx, program, arguments...)
	log := must(os.CreateTemp(r.dir, "log"))
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	check(command.Start())
	r.cleanups = append(r.cleanups, func() {
		_ = command.Process.Signal(syscall.SIGKILL)
		_ = command.Wait()
	})
	s := r.connect(address, command.Process)
	for deadline := time.Now().Add(time.Minute); s.db.PingContext(r.ctx) != nil; time.Sleep(100 * time.Millisecond) {
		check(r.ctx.Err())
		if time.Now().After(deadline) {
			check(fmt.Errorf("%s did not start:\n%s", program, must(os.ReadFile(log.Name()))))
		}
	}
	return s
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}
