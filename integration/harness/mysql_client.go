package harness

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// RunCLI feeds a script to the real mysql client, as root, and returns all that it printed.
func RunCLI(t *testing.T, address, script string, flags ...string) string {
	t.Helper()
	program, err := localnodes.Program("mysql")
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	command := exec.Command(program, append([]string{"--no-defaults", "-h", host, "-P", port, "-u", "root"},
		flags...)...)
	command.Stdin = strings.NewReader(script)
	output, _ := command.CombinedOutput() // failures show in the output
	return strings.TrimPrefix(string(output),
		"mysql: [Warning] Using a password on the command line interface can be insecure.\n")
}
