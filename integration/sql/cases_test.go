package sql

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// TestCases plays each SQL file under testdata on Shoal and on one MySQL, in a fresh database.
//
// A statement ends with a semicolon at the end of a line. Lines that start with -- are comments, and
// the comment "-- refused" says that Shoal must answer the next statement with error 1235.
func TestCases(t *testing.T) {
	files, played := os.DirFS("testdata"), 0
	require.NoError(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".sql" {
			return err
		}
		script, err := fs.ReadFile(files, name)
		played++
		t.Run(strings.TrimSuffix(name, ".sql"), func(t *testing.T) { play(harness.NewTwin(t).WithResults(), string(script)) })
		return err
	}))
	require.NotZero(t, played)
}

// play runs a script in the format of [TestCases].
func play(w *harness.Twin, script string) {
	var pending string
	var refused bool
	run := func() {
		switch sql := strings.TrimSpace(pending); {
		case sql == "":
		case refused:
			w.Refused(sql)
		default:
			w.Check(sql)
		}
		pending, refused = "", false
	}
	for line := range strings.Lines(script) {
		if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "--"); ok {
			refused = refused || strings.TrimSpace(comment) == "refused"
		} else if last, ok := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), ";"); ok {
			pending += last
			run()
		} else {
			pending += line
		}
	}
	run()
}
