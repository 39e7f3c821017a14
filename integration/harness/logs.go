package harness

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
)

const (
	// tailLines is how much of a proxy's log a failed test shows.
	tailLines = 15
	// faultLines is how much of the report of a panic or a data race is shown.
	faultLines = 80
)

var faultLine = regexp.MustCompile(`(?m)^.*(panic|DATA RACE|fatal error:)`)

// faultIn returns the first report of a panic or a data race in a log, or "".
func faultIn(log string) string {
	at := faultLine.FindStringIndex(log)
	if at == nil {
		return ""
	}
	lines := strings.Split(log[at[0]:], "\n")
	return strings.Join(lines[:min(len(lines), faultLines)], "\n")
}

// reviewLog fails a test if a proxy's log reports a fault. Otherwise it can show the log's end if the test has failed.
func reviewLog(t testing.TB, name, log string, showTail bool) {
	if fault := faultIn(log); fault != "" {
		t.Errorf("%s reported a fault (%s):\n%s", name, saveLog(log), fault)
		return
	}
	if showTail && t.Failed() && log != "" {
		lines := strings.Split(strings.TrimSpace(log), "\n")
		tail := lines[max(len(lines)-tailLines, 0):]
		t.Logf("the log of %s ends (%s):\n%s", name, saveLog(log), strings.Join(tail, "\n"))
	}
}

// saveLog writes a log to a file that outlives the tests, and says where that is.
func saveLog(log string) string {
	file, err := os.CreateTemp(os.Getenv("SHOAL_TEST_LOGS"), "shoal-proxy-*.log")
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(log)
	}
	if err != nil {
		return fmt.Sprint("it could not be saved: ", err)
	}
	return "all of it is in " + file.Name()
}

// watchers holds the tests that have connected to the shared proxy.
var watchers sync.Map

// watchSharedProxy reviews what the shared proxy logs from now to the end of the test, if the address is that proxy's.
func watchSharedProxy(t testing.TB, address string) {
	proxy := shared.proxy.Load()
	if proxy == nil || proxy.Address != address {
		return
	}
	if _, watching := watchers.LoadOrStore(t, true); watching {
		return
	}
	start := len(proxy.Log())
	t.Cleanup(func() {
		watchers.Delete(t)
		reviewLog(t, "the shared proxy", proxy.Log()[start:], true)
	})
}
