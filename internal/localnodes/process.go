package localnodes

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// stopTimeout is how long a server may take to shut down before it is killed.
const stopTimeout = 30 * time.Second

// watchdogScript kills the server if this process dies. It starts a background watcher that reads a pipe from this
// process, and then executes the server. The pipe closes without a line only if this process has died.
const watchdogScript = `(read -r _ <&3 || kill -KILL $$) & exec "$@" 3<&-`

// process is one run of mysqld.
type process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
	err     error // set when exited closes
}

func spawn(dir string, command []string) (*process, error) {
	p := &process{
		command: exec.Command("/bin/sh", append([]string{"-c", watchdogScript, "sh"}, command...)...),
		log:     dir + ".log",
		exited:  make(chan struct{}),
	}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.command.Stdout, p.command.Stderr = log, log
	p.command.ExtraFiles = []*os.File{theirs}
	// A separate process group keeps the terminal's Ctrl-C from the server, so that it can be stopped after the proxy.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.command.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	go func() {
		p.err = p.command.Wait()
		_, _ = ours.WriteString("\n") // releases the watcher, if it is still there
		_ = ours.Close()
		close(p.exited)
	}()
	return p, nil
}

// stop signals the server, unless it has ended already, and waits for its end.
func (p *process) stop(signal syscall.Signal) {
	_ = p.command.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.stop(syscall.SIGKILL)
	}
}

// failure describes an unexpected exit with the end of the server's log.
func (p *process) failure() error {
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("mysqld ended with %v; %s ends:\n%s", p.command.ProcessState, p.log, log[max(len(log)-2000, 0):])
}
