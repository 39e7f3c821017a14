package shards

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseNode(t *testing.T) {
	for url, want := range map[string]Node{
		"mysql://root@db":                 {"db:3306", "root", ""},
		"mysql://app:p%40ss@[::1]:3310":   {"[::1]:3310", "app", "p@ss"},
		"mysql://app:a,b@db1,db2:7,[::1]": {"db1:3306,db2:7,[::1]:3306", "app", "a,b"},
	} {
		got, err := ParseNode(url)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, url := range []string{
		"db:3306", "mysql://db", "http://a:secret@db", "mysql://a:secret@db:port", "mysql://a:secret@db/shop",
		"mysql://a:secret#@db", "mysql://a:secret@db,", "mysql://a:secret@db,db:3306",
	} {
		_, err := ParseNode(url)
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestASilentNodeTimesOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	cluster := NewCluster([]Node{{Address: listener.Addr().String(), User: "root"}},
		Options{DialTimeout: 20 * time.Millisecond})
	defer cluster.Close()
	_, err = cluster.NewConns().Fetch(t.Context(), On(0), "SELECT 1")
	require.ErrorContains(t, err, "Node "+listener.Addr().String()+" is unavailable")
}
