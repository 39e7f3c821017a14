package backup

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// options returns those with which a client program reaches a server as root.
func options(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return "--no-defaults -h " + host + " -P " + port + " -u root"
}

// shell runs a script that must succeed, with MySQL's programs in its path, and returns its output.
func shell(t *testing.T, script string, variables map[string]string) string {
	t.Helper()
	program, err := localnodes.Program("mysql")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	command.Env = append(os.Environ(), "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	for name, value := range variables {
		command.Env = append(command.Env, name+"="+value)
	}
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s", script, complaints.String())
	return string(output)
}

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// documented returns the blocks of code under a heading of docs/backups.md.
func documented(t *testing.T, heading string) (blocks []string) {
	page, err := os.ReadFile("../../docs/backups.md")
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## "+heading+"\n")
	require.True(t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range codeBlock.FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
