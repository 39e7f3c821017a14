package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// eventually bounds every wait for something that should happen at once, on however slow a machine.
const (
	eventually = time.Minute
	tick       = 10 * time.Millisecond
)

// proxyProcess is a running shoal binary.
type proxyProcess struct {
	address string
	command *exec.Cmd
	exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// serveArguments returns the command line of a proxy on a free port.
func serveArguments(nodes []string, flags ...string) []string {
	arguments := append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
	for _, node := range nodes {
		arguments = append(arguments, "--node", "mysql://root@"+node)
	}
	return arguments
}

// startProxy runs another proxy over the nodes for the length of a test.
func startProxy(t testing.TB, nodes []string, flags ...string) *proxyProcess {
	t.Helper()
	p, err := launchProxy(nil, serveArguments(nodes, append(flags, "--allow-empty-password")...)...)
	require.NoError(t, err)
	t.Cleanup(p.stop)
	return p
}

var readyLine = regexp.MustCompile(`serving(?: address=|","address":")(\S+):(\d+)[\s"]|-h (\S+) -P (\d+) `)

// launchProxy runs shoal with more environment variables and waits until it says that it is ready.
func launchProxy(environment []string, arguments ...string) (*proxyProcess, error) {
	// The shell becomes shoal, and leaves a watcher that kills it if the tests die and so close the pipe.
	const tether = `(read -r _ <&3 || kill -KILL $$) >/dev/null 2>&1 & exec "$@" 3<&-`
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &proxyProcess{
		command: exec.Command("/bin/sh", append([]string{"-c", tether, "sh", rig.binary}, arguments...)...),
		exited:  make(chan struct{}),
	}
	p.command.ExtraFiles = []*os.File{theirs}
	// Plans must not change under a test, so it has to ask for automatic statistics.
	p.command.Env, p.command.Stdout, p.command.Stderr = append(append(os.Environ(), "SHOAL_STATISTICS_INTERVAL=0"),
		environment...), p, p
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait()
		_, _ = ours.WriteString("\n")
		_ = ours.Close()
		close(p.exited)
	}()
	for timeout := time.After(eventually); ; {
		if match := readyLine.FindStringSubmatch(p.log()); match != nil {
			p.address = match[1] + match[3] + ":" + match[2] + match[4]
			return p, nil
		}
		select {
		case <-time.After(tick):
			continue
		case <-p.exited:
		case <-timeout:
		}
		p.stop()
		return nil, fmt.Errorf("shoal did not start:\n%s", p.log())
	}
}

func (p *proxyProcess) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *proxyProcess) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// stop kills the process and waits for its end.
func (p *proxyProcess) stop() {
	_ = p.command.Process.Kill()
	<-p.exited
}
