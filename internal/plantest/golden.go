package plantest

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the plans in golden files")

// Case is one query of a golden file.
type Case struct {
	// Args has the values given for each key on the case's first line. An underscore stands for a space.
	Args map[string][]string
	SQL  string
}

// Golden compares what plan returns for each case of a file with what the file says. Cases have a
// blank line between them:
//
//	# Any number of comment lines.
//	plan key=value key=value
//	SELECT ...
//	----
//	the expected lines
//
// The -update flag rewrites only the expected lines, so what the arguments assert must still hold.
func Golden(t *testing.T, path string, plan func(*testing.T, Case) []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	blocks := strings.Split(strings.TrimSpace(string(content)), "\n\n")
	for i, block := range blocks {
		input, want, _ := strings.Cut(block, "\n----\n")
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			c := parseCase(t, input)
			got := strings.Join(plan(t, c), "\n")
			blocks[i] = input + "\n----\n" + got
			if !*update {
				assert.Equal(t, want, got, "%s\nIf the new plan is right, run the test with -update.", c.SQL)
			}
		})
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600))
	}
}

func parseCase(t *testing.T, input string) Case {
	for strings.HasPrefix(input, "#") {
		_, input, _ = strings.Cut(input, "\n")
	}
	head, sql, _ := strings.Cut(input, "\n")
	args, ok := strings.CutPrefix(head, "plan")
	require.True(t, ok, "a case starts with the word plan: %s", head)
	c := Case{Args: map[string][]string{}, SQL: sql}
	for arg := range strings.FieldsSeq(args) {
		key, value, _ := strings.Cut(arg, "=")
		c.Args[key] = append(c.Args[key], strings.ReplaceAll(value, "_", " "))
	}
	return c
}
