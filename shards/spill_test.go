package shards

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSpillBufferKeepsRowsInOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 2000} {
		for _, limit := range []int{0, 1000, spillThreshold} {
			buffer := &spillBuffer{memoryLimit: limit}
			rows := make([][]byte, count)
			for i := range rows {
				rows[i] = bytes.Repeat([]byte{byte(i)}, random.IntN(300))
				require.NoError(t, buffer.add(rows[i]))
				require.LessOrEqual(t, len(buffer.memory), limit+len(rows[i])+2)
			}
			require.Equal(t, count > 1 && limit < spillThreshold, buffer.file != nil)
			for _, want := range rows {
				got, err := buffer.next()
				require.NoError(t, err)
				require.Equal(t, string(want), string(got))
			}
			_, err := buffer.next()
			require.Equal(t, io.EOF, err)

			names, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.Empty(t, names, "the file should have no name")
			buffer.close()
		}
	}
}

func TestSpillBufferReportsAnUnusableDisk(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	buffer := new(spillBuffer)
	require.NoError(t, buffer.add([]byte("fits")))
	require.ErrorIs(t, buffer.add([]byte("does not")), os.ErrNotExist)
}
