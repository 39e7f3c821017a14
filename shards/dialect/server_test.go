package dialect

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseServer(t *testing.T) {
	for announced, want := range map[string]string{
		"8.4.2": "MySQL 8.4.2", "8.0.30-0ubuntu0.22.04.1": "MySQL 8.0.30",
		"5.5.5-10.11.19-MariaDB-0+deb12u1-log": "MariaDB 10.11.19",
	} {
		server, err := ParseServer(announced)
		require.NoError(t, err)
		require.Equal(t, want, server.String())
	}
	for _, announced := range []string{"5.7.44-log", "8.0.29", "5.5.5-10.6.4-MariaDB", "unknown", ""} {
		_, err := ParseServer(announced)
		require.ErrorContains(t, err, "upgrade it", announced)
	}
}
