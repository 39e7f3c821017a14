package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

func TestAnErrorIsLoggedWithoutItsStackTrace(t *testing.T) {
	_, err := mysql.ParseMysqlGTIDSet("no set")
	require.Error(t, err)
	var log strings.Builder
	(&logConfig{format: "text"}).logger(&log, slog.LevelInfo).Warn("failed", "error", err)
	require.Contains(t, log.String(), err.Error())
	require.NotContains(t, log.String(), ".go:")
}
