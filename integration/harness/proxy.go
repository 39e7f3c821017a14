package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Timeout bounds every wait for something that should happen at once, on however slow a machine.
const (
	Timeout = time.Minute
	Tick    = 10 * time.Millisecond
)

// Proxy is a running shoal binary.
type Proxy struct {
	Address string
	Command *exec.Cmd
	Exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// ServeArguments returns the command line of a proxy on a free port.
func ServeArguments(nodes []string, flags ...string) []string {
	arguments := append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
	for _, node := range nodes {
		arguments = append(arguments, "--node", "mysql://root@"+node)
	}
	return arguments
}

// StartProxy runs another proxy over the nodes for the length of a test.
func StartProxy(t testing.TB, nodes []string, flags ...string) *Proxy {
	t.Helper()
	p, err := LaunchProxy(nil, ServeArguments(nodes, append(flags, "--allow-empty-password")...)...)
	require.NoError(t, err)
	t.Cleanup(p.Stop)
	return p
}

var readyLine = regexp.MustCompile(`serving(?: address=|","address":")(\S+):(\d+)[\s"]|-h (\S+) -P (\d+) `)

// LaunchProxy runs shoal with more environment variables and waits until it says that it is ready.
func LaunchProxy(environment []string, arguments ...string) (*Proxy, error) {
	// The shell becomes shoal, and leaves a watcher that kills it if the tests die and so close the pipe.
	const tether = `(read -r _ <&3 || kill -KILL $$) >/dev/null 2>&1 & exec "$@" 3<&-`
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &Proxy{
		Command: exec.Command("/bin/sh", append([]string{"-c", tether, "sh", Binary()}, arguments...)...),
		Exited:  make(chan struct{}),
	}
	p.Command.ExtraFiles = []*os.File{theirs}
	// Plans must not change under a test, so it has to ask for automatic statistics.
	p.Command.Env, p.Command.Stdout, p.Command.Stderr = append(append(os.Environ(), "SHOAL_STATISTICS_INTERVAL=0"),
		environment...), p, p
	if err := p.Command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Command.Wait()
		_, _ = ours.WriteString("\n")
		_ = ours.Close()
		close(p.Exited)
	}()
	for timeout := time.After(Timeout); ; {
		if match := readyLine.FindStringSubmatch(p.Log()); match != nil {
			p.Address = match[1] + match[3] + ":" + match[2] + match[4]
			return p, nil
		}
		select {
		case <-time.After(Tick):
			continue
		case <-p.Exited:
		case <-timeout:
		}
		p.Stop()
		return nil, fmt.Errorf("shoal did not start:\n%s", p.Log())
	}
}

func (p *Proxy) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *Proxy) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Stop kills the process and waits for its end.
func (p *Proxy) Stop() {
	_ = p.Command.Process.Kill()
	<-p.Exited
}

func (p *Proxy) Signal(t *testing.T, signal syscall.Signal) {
	require.NoError(t, p.Command.Process.Signal(signal))
}
