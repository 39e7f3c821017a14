package replay

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// These are from mysqlbinlog, for an UPDATE of x.t (id INT PRIMARY KEY, v INT) from (1, 1) to (1, 2).
const (
	formatText = `Wfs2aw8FAAAAewAAAH8AAAAAAAQAOC40LjIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
AAAAAAAAAAAAAAAAAAAAAAAAEwANAAgAAAAABAAEAAAAYwAEGggAAAAAAAACAAAACgoKKioAEjQA
CigAAAFgm5yS`
	updateText = `Wfs2axMFAAAALQAAAHgCAAAAADABAAAAAAEAAXgAAXQAAgMDAAIBAQAUB87p
Wfs2ax8FAAAANgAAAK4CAAAAADABAAAAAAEAAgAC//8AAQAAAAEAAAAAAQAAAAIAAAAk8MrN`
)

var (
	integer = schema.Column{Type: types.IntType, Bits: 32}
	table   = &schema.Table{Columns: []schema.Column{integer, integer}}
)

func TestAChangeSurvivesBeingPrintedForANode(t *testing.T) {
	changes, format, err := Parse(formatText+updateText, nil)
	require.NoError(t, err)
	quoted := func(sql string) string { return sql[len("BINLOG '") : len(sql)-1] }
	again, _, err := Parse(quoted(format.SQL())+quoted(changes[0].SQL()), nil)
	require.NoError(t, err)
	for _, change := range append(changes, again...) {
		rows, err := change.Rows(table)
		require.NoError(t, err)
		require.Equal(t, schema.Name{Database: "x", Table: "t"}, change.Table)
		require.Equal(t, []Row{{Before: []string{"1", "1"}, After: []string{"1", "2"}}}, rows)
	}
}

func TestADocumentWhosePartsOverlapIsMalformed(t *testing.T) {
	// The array's two values are the array itself.
	_, err := documentLiteral([]byte{smallArray, 2, 0, 10, 0, smallArray, 0, 0, smallArray, 0, 0})
	require.ErrorIs(t, err, errMalformed)
}

func FuzzEvents(f *testing.F) {
	changes, checked, err := Parse(formatText+updateText, nil)
	require.NoError(f, err)
	sql := checked.SQL()
	_, format, _ := Parse(sql[len("BINLOG '"):len(sql)-1], nil)
	sql = changes[0].SQL()
	seed, _ := decodeBase64(sql[len("BINLOG '") : len(sql)-1])
	f.Add(seed)
	f.Add([]byte{smallObject, 1, 0, 12, 0, 11, 0, 1, 0, int16Value, 1, 0, 'a'})
	f.Fuzz(func(t *testing.T, data []byte) {
		changes, _, eventErr := Parse(base64.StdEncoding.EncodeToString(data), format)
		for i := 0; i < len(changes) && eventErr == nil; i++ {
			_, eventErr = changes[i].Rows(table)
		}
		_, documentErr := documentLiteral(data)
		for _, err := range []error{eventErr, documentErr} {
			if err != nil {
				require.IsType(t, new(sqlerr.Error), err)
			}
		}
	})
}
