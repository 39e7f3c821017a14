package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// Timeout bounds every wait for something that should happen at once, on however slow a machine.
	Timeout = time.Minute
	// Tick is the pause between two checks of a condition.
	Tick = 10 * time.Millisecond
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
	p, err := LaunchProxy(t, nil, ServeArguments(nodes, append(flags, "--allow-empty-password")...)...)
	require.NoError(t, err)
	return p
}

// LaunchProxy runs shoal with more environment variables for the length of a test, and waits until it is ready.
// The test fails if the process reports a panic or a data race.
func LaunchProxy(t testing.TB, environment []string, arguments ...string) (*Proxy, error) {
	p, err := spawnProxy(environment, arguments)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		wasRunning := p.running()
		p.Stop()
		reviewLog(t, "proxy "+p.Address, p.Log(), wasRunning)
	})
	return p, p.awaitReady()
}

func spawnProxy(environment, arguments []string) (*Proxy, error) {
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
	p.Command.Env = slices.Concat(os.Environ(), []string{"SHOAL_STATISTICS_INTERVAL=0"}, environment)
	p.Command.Stdout, p.Command.Stderr = p, p
	if err := p.Command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Command.Wait()
		_, _ = ours.WriteString("\n")
		_ = ours.Close()
		close(p.Exited)
	}()
	return p, nil
}

var readyLine = regexp.MustCompile(`serving(?: address=|","address":")(\S+):(\d+)[\s"]|-h (\S+) -P (\d+) `)

// awaitReady takes the proxy's address from the line in which it says that it is ready.
func (p *Proxy) awaitReady() error {
	for deadline := time.Now().Add(Timeout); ; time.Sleep(Tick) {
		running := p.running()
		if match := readyLine.FindStringSubmatch(p.Log()); match != nil {
			p.Address = match[1] + match[3] + ":" + match[2] + match[4]
			return nil
		}
		if !running || time.Now().After(deadline) {
			p.Stop()
			return fmt.Errorf("shoal did not start:\n%s", p.Log())
		}
	}
}

func (p *Proxy) running() bool {
	select {
	case <-p.Exited:
		return false
	default:
		return true
	}
}

// Write adds to the proxy's log.
func (p *Proxy) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// PeakMemory returns the most bytes that the process has had in memory.
func (p *Proxy) PeakMemory(t testing.TB) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Command.Process.Pid))
	require.NoError(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(line, &kilobytes)
	require.NoError(t, err)
	return kilobytes << 10
}

// Log returns all that the proxy has printed.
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

// Signal sends a signal to the process.
func (p *Proxy) Signal(t *testing.T, signal syscall.Signal) {
	require.NoError(t, p.Command.Process.Signal(signal))
}
