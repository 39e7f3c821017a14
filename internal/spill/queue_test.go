package spill

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQueueKeepsRowsInOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 2000} {
		for _, limit := range []int{0, 1000, DefaultQueueLimit} {
			queue := NewQueue(limit, nil)
			rows := make([][]byte, count)
			for i := range rows {
				rows[i] = bytes.Repeat([]byte{byte(i)}, random.IntN(300))
				require.NoError(t, queue.Add(rows[i]))
				require.LessOrEqual(t, len(queue.newest), limit)
			}
			require.Equal(t, count > 1 && limit < DefaultQueueLimit || count == 1 && limit == 0, queue.file != nil)
			for _, want := range rows {
				got, err := queue.Next()
				require.NoError(t, err)
				require.Equal(t, string(want), string(got))
			}
			_, err := queue.Next()
			require.Equal(t, io.EOF, err)

			names, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.Empty(t, names, "the file should have no name")
			queue.Close()
		}
	}
}

func TestAQueueReportsAnUnusableDisk(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	queue := NewQueue(len("fits")+1, nil)
	require.NoError(t, queue.Add([]byte("fits")))
	require.ErrorIs(t, queue.Add([]byte("does not")), os.ErrNotExist)
}

func TestAQueueSpillsEarlyWhenTheProcessIsOverItsLimit(t *testing.T) {
	shared := &Memory{Limit: 2 * Small}
	queue := NewQueue(100*Small, shared)
	const rows = 1000
	for range rows {
		require.NoError(t, queue.Add(make([]byte, 10_000)))
		require.LessOrEqual(t, shared.Used(), shared.Limit)
	}
	require.NotNil(t, queue.file)
	for range rows {
		row, err := queue.Next()
		require.NoError(t, err)
		require.Len(t, row, 10_000)
	}
	queue.Close()
	require.Zero(t, shared.Used())
}
