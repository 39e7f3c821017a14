package admin

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// browser is one tab of a headless Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	lastID   int
	session  string
	// faults holds the page's exceptions and what the browser refused it.
	faults []string
}

// newBrowser runs $CHROMIUM, or chromium from PATH. It ends when its pipe closes.
func newBrowser(t *testing.T) *browser {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	require.NoError(t, err, "this test needs Chromium: scripts/get-chromium installs it")
	profile, err := os.MkdirTemp("", "shoal-browser-")
	require.NoError(t, err)
	command := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	b := &browser{t: t}
	command.ExtraFiles = make([]*os.File, 2)
	command.ExtraFiles[0], b.commands, err = os.Pipe()
	require.NoError(t, err)
	b.replies, command.ExtraFiles[1], err = os.Pipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	_, _ = command.ExtraFiles[0].Close(), command.ExtraFiles[1].Close()
	t.Cleanup(func() {
		_, _ = b.commands.Close(), b.replies.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_, _ = command.Wait(), os.RemoveAll(profile)
	})
	b.reader = bufio.NewReader(b.replies)

	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	b.resize(1280, 800)
	return b
}

type fields map[string]any

func (b *browser) call(method string, parameters fields, result any) {
	b.t.Helper()
	b.lastID++
	request := fields{"id": b.lastID, "method": method, "params": parameters}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	encoded, err := json.Marshal(request)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.replies.SetReadDeadline(time.Now().Add(2*harness.Timeout)))
	for {
		raw, err := b.reader.ReadBytes(0)
		require.NoError(b.t, err, method)
		var message struct {
			ID            int
			Method        string
			Params        struct{ Entry struct{ Source string } }
			Result, Error json.RawMessage
		}
		require.NoError(b.t, json.Unmarshal(raw[:len(raw)-1], &message))
		if message.Method == "Runtime.exceptionThrown" || message.Params.Entry.Source == "security" {
			b.faults = append(b.faults, string(raw))
		} else if message.ID == b.lastID {
			require.Empty(b.t, string(message.Error), method)
			if result != nil {
				require.NoError(b.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", fields{
		"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false,
	}, nil)
}

// evaluate returns the value of a JavaScript expression as text.
func (b *browser) evaluate(expression string) string {
	var reply struct{ Result struct{ Value string } }
	b.call("Runtime.evaluate", fields{"expression": "String(" + expression + ")"}, &reply)
	return reply.Result.Value
}

// screenshot saves the whole page in the folder $SHOAL_SCREENSHOTS, if that is set.
func (b *browser) screenshot(name string) {
	if folder := os.Getenv("SHOAL_SCREENSHOTS"); folder != "" {
		var shot struct{ Data []byte }
		b.call("Page.captureScreenshot", fields{"captureBeyondViewport": true}, &shot)
		require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+".png"), shot.Data, 0o600))
	}
}
