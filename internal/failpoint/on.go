//go:build failpoints

package failpoint

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// SHOAL_FAILPOINT is a step's name, perhaps with a colon and the number of the visit that is meant.
// With SHOAL_FAILPOINT_PAUSE set, the process is paused there rather than killed.
// SHOAL_FAILPOINT_VICTIM is the id of another process to stop instead, such as a node's.
var (
	wanted, visit, _ = strings.Cut(os.Getenv("SHOAL_FAILPOINT"), ":")
	visits           atomic.Int64
)

// Reach stops the process if the environment names this step.
func Reach(name string) {
	if name != wanted {
		return
	}
	if n, _ := strconv.ParseInt(visit, 10, 64); visits.Add(1) != max(n, 1) {
		return
	}
	signal := syscall.SIGKILL
	if os.Getenv("SHOAL_FAILPOINT_PAUSE") != "" {
		signal = syscall.SIGSTOP
	}
	victim, _ := strconv.Atoi(os.Getenv("SHOAL_FAILPOINT_VICTIM"))
	if victim <= 0 {
		victim = os.Getpid()
	}
	_ = syscall.Kill(victim, signal)
	time.Sleep(100 * time.Millisecond) // the signal may take a moment to reach this thread
}
