package localnodes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Program returns the path of a program that comes with the server. It uses the server in the folder $MYSQL_BIN, or
// else the first one found on PATH, in Shoal's cache or in /usr/sbin.
func Program(name string) (string, error) {
	folder := serverFolder()
	// Debian keeps servers in sbin and all else in bin.
	for _, path := range []string{filepath.Join(folder, name), filepath.Join(folder, "..", "bin", name)} {
		if _, err := exec.LookPath(path); err == nil && folder != "" {
			return filepath.Abs(path)
		}
	}
	if path, err := exec.LookPath(name); err == nil && os.Getenv("MYSQL_BIN") == "" {
		return path, nil
	}
	return "", fmt.Errorf("cannot find %s: install MySQL 8.4 or MariaDB 10.11 "+
		"(on Debian, mariadb-server-core and mariadb-client-core), or set MYSQL_BIN to its folder", name)
}

func serverFolder() string {
	if folder := os.Getenv("MYSQL_BIN"); folder != "" {
		return folder
	}
	cache := os.Getenv("XDG_CACHE_HOME")
	home, _ := os.UserHomeDir()
	if cache == "" {
		cache = filepath.Join(home, ".cache")
	}
	installed, _ := filepath.Glob(filepath.Join(cache, "shoal", "mysql-*", "bin", "mysqld"))
	fallbacks := []string{"/usr/sbin/mysqld", filepath.Join(cache, "shoal/mariadb/usr/sbin/mysqld")}
	for _, candidate := range slices.Concat([]string{"mysqld"}, installed, fallbacks) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Dir(path)
		}
	}
	return ""
}

// IsMariaDB reports whether the servers that [Start] runs are MariaDB's.
func IsMariaDB() bool {
	mysqld, _ := Program("mysqld")
	target, _ := filepath.EvalSymlinks(mysqld)
	return filepath.Base(target) == "mariadbd"
}

// initializer returns the command line that fills a new folder.
func initializer(mysqld, dir string) ([]string, error) {
	if !IsMariaDB() {
		return server(mysqld, dir, "--initialize-insecure"), nil
	}
	install, err := Program("mariadb-install-db")
	return []string{
		install, "--no-defaults", "--basedir=" + filepath.Dir(filepath.Dir(install)),
		"--datadir=" + dir, "--tmpdir=" + dir,
		"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve",
	}, err
}

// server returns the command line of a server with more flags.
func server(mysqld, dir string, flags ...string) []string {
	command := []string{mysqld, "--no-defaults", "--datadir=" + dir, "--character-set-server=utf8mb4"}
	if IsMariaDB() {
		// At its start MariaDB deletes all temporary tables in its tmpdir, which would crash a server that shared it.
		command = append(command, "--tmpdir="+dir)
	}
	if os.Geteuid() == 0 {
		command = append(command, "--user=root")
	}
	return append(command, flags...)
}
