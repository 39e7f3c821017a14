package rowcopy

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

func TestNoStatementIsLongerThanAPacket(t *testing.T) {
	const insert, limit = "INSERT INTO t VALUES ", 1000
	row := func(text string, count int) []byte { return []byte("(1,_binary'" + strings.Repeat(text, count) + "')") }
	statements, ok := insertStatements(insert, [][]byte{row("a", 300), row("b", 300), row("c", 300), row(`\'`, 900)}, limit)
	require.True(t, ok)
	for _, sql := range statements {
		assert.Less(t, len(sql), limit)
	}
	assert.Equal(t, insert+string(row("a", 300))+","+string(row("b", 300)), statements[0])
	assert.Equal(t, 900, strings.Count(strings.Join(statements, ""), "27"))
	assert.Equal(t, insert+"(1,@shoal_value_1)", statements[len(statements)-1])

	_, ok = insertStatements(insert, [][]byte{row("a", limit+1)}, limit)
	assert.False(t, ok, "no node could put that value together")
}

func TestALoggedRowMustHaveTheTablesLayout(t *testing.T) {
	table := &schema.Table{Columns: []schema.Column{
		{Name: "id", Type: types.IntType, NotNull: true}, {Name: "n", Type: types.IntType},
	}}
	const long, text = mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_VARCHAR
	logged := func(nullable byte, names string, kinds ...byte) *replication.TableMapEvent {
		e := &replication.TableMapEvent{ColumnCount: uint64(len(kinds)), ColumnType: kinds, NullBitmap: []byte{nullable}}
		for name := range strings.FieldsSeq(names) {
			e.ColumnName = append(e.ColumnName, []byte(name))
		}
		return e
	}
	assert.True(t, hasLayout(logged(0b10, "", long, long), table))
	assert.True(t, hasLayout(logged(0b10, "id n", long, long), table))
	assert.False(t, hasLayout(logged(0b100, "", long, long, long), table))
	assert.False(t, hasLayout(logged(0b10, "", text, long), table))
	assert.False(t, hasLayout(logged(0b01, "", long, long), table))
	assert.False(t, hasLayout(logged(0b10, "n id", long, long), table))
}
