package admin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestMakeRunTakesMariaDBLast runs the script with a PATH that has a stand-in for MariaDB and for an installer.
func TestMakeRunTakesMariaDBLast(t *testing.T) {
	const installs = `bin=$5/bin; mkdir -p "$bin"; printf '#!/bin/sh\necho mysqld Ver 8.4.2' >"$bin/mysqld"; chmod +x "$bin/mysqld"`
	for installer, takesMariaDB := range map[string]bool{installs: false, "exit 1": true} {
		bin, cache := t.TempDir(), t.TempDir()
		for _, name := range []string{"cat", "chmod", "dirname", "grep", "mkdir", "rm"} {
			path, err := exec.LookPath(name)
			require.NoError(t, err)
			require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
		}
		for name, script := range map[string]string{"mariadbd": "echo mariadbd Ver 10.11", "micromamba": installer} {
			require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
		}
		var said strings.Builder
		command := exec.Command("../../scripts/get-mysql", "--or-mariadb")
		command.Env, command.Stderr = []string{"PATH=" + bin, "XDG_CACHE_HOME=" + cache}, &said
		printed, err := command.Output()
		require.NoError(t, err, said.String())

		folder := strings.TrimSpace(string(printed))
		if takesMariaDB {
			require.FileExists(t, filepath.Join(folder, "mariadbd"))
		} else {
			require.Equal(t, filepath.Join(cache, "shoal", "mysql-8.4.2", "bin"), folder)
		}
		require.Equal(t, takesMariaDB, strings.Contains(said.String(), "the nodes will be MariaDB"), said.String())
	}
}
