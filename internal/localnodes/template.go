package localnodes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// template returns a newly initialized data directory of a server, and makes it in the folder templates if it is
// not there yet. Initializing takes seconds, so it is done once and nodes are copied from the result.
func template(ctx context.Context, mysqld, templates string) (string, error) {
	if err := os.MkdirAll(templates, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(templates)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	dir := filepath.Join(templates, "mysql")
	if IsMariaDB() {
		dir = filepath.Join(templates, "mariadb")
	}
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial := dir + ".partial"
	if err := initialize(ctx, mysqld, partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

func initialize(ctx context.Context, mysqld, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	command, err := initializer(mysqld, dir)
	if err != nil {
		return err
	}
	process, err := spawn(dir, command)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		process.stop(syscall.SIGKILL)
		return context.Cause(ctx)
	case <-process.exited:
	}
	if process.err != nil {
		return process.failure()
	}
	// Without auto.cnf, each copy makes up a server UUID of its own.
	return errors.Join(os.RemoveAll(filepath.Join(dir, "auto.cnf")), os.Remove(process.log))
}
