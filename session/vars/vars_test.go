package vars

import (
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards/dialect"
)

func defaults() *Settings { return New(dialect.Server{Dialect: dialect.MySQL, Version: 80400}) }

func TestChangingSettingsLeavesTheOldOnesAlone(t *testing.T) {
	old := defaults()
	changed, err := old.With(map[string]Value{
		"sql_mode": Text("ANSI_QUOTES"), "lock_wait_timeout": {"7", "7"}, "wait_timeout": {"9", "9"},
	})
	require.NoError(t, err)
	assert.True(t, changed.Mode.ANSIQuotes)
	assert.Equal(t, 7*time.Second, changed.LockTimeout)
	assert.Equal(t, "7", changed.Relay.Variable("lock_wait_timeout"))
	assert.False(t, old.Mode.ANSIQuotes)
	assert.Zero(t, old.LockTimeout)

	assert.Equal(t, 9*time.Second, changed.IdleTimeout)
	assert.NotEqual(t, "9", changed.Relay.Variable("wait_timeout"), "a pooled connection must not get it")
}

func TestTheEngineReadsUTF8WithoutTheClientsLimits(t *testing.T) {
	s, err := defaults().With(map[string]Value{"character_set_results": Text("latin1"), "sql_select_limit": {"5", "5"}})
	require.NoError(t, err)
	assert.Equal(t, "5", s.Relay.Variable("sql_select_limit"))
	assert.Equal(t, "18446744073709551615", s.Engine.Variable("sql_select_limit"))
	assert.Equal(t, "'utf8mb4'", s.Engine.Variable("character_set_results"))
	assert.Equal(t, []byte{0xe9}, s.ToResults("é"))
	assert.Equal(t, "é", s.FromResults([]byte{0xe9}))
}

func TestCharacterSetsWithoutTablesAreRefused(t *testing.T) {
	for _, name := range []string{"gbk", "sjis", "utf16"} {
		_, err := defaults().With(map[string]Value{"character_set_client": Text(name)})
		assert.True(t, sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET), name)
	}
}

func TestDiagnosticsCountWhatTheyDoNotList(t *testing.T) {
	var d Diagnostics
	d.Clear(2)
	d.AddAll([]sqlerr.Warning{{Level: "Note", Code: 1}, {Level: "Warning", Code: 2}}, 5)
	d.Add(sqlerr.Warning{Level: "Error", Code: 3})
	assert.Len(t, d.List(), 2)
	assert.Equal(t, Counts{All: 6, Errors: 1}, d.Counts())

	d.Clear(2)
	assert.Empty(t, d.List())
	assert.Equal(t, Counts{All: 6, Errors: 1}, d.Previous())
}

func TestAnEscalatedWarningTakesBackTheLaterOnes(t *testing.T) {
	var d Diagnostics
	d.Clear(10)
	d.AddAll([]sqlerr.Warning{{Level: "Note", Code: 2}, {Level: "Warning", Code: 2}, {Level: "Warning", Code: 3}}, 3)
	assert.NoError(t, d.Escalate([]uint16{9}))
	assert.True(t, sqlerr.Is(d.Escalate([]uint16{2, 3}), 2))
	assert.Equal(t, []sqlerr.Warning{{Level: "Note", Code: 2}}, d.List())
}

func TestAUserVariableKeepsACopyOfItsValue(t *testing.T) {
	var v Variables
	v.Reset(nil)
	assert.True(t, v.User("a").Null)
	assert.False(t, v.IsSet("a"))
	value := SystemText("abc")
	v.SetUser("a", value)
	clear(value.Bytes)
	assert.Equal(t, "abc", string(v.User("a").Bytes))
	assert.Equal(t, types.Implicit, v.User("a").Type.Coercibility)
}

func TestSettingAnOwnVariableLeavesTheGlobalAlone(t *testing.T) {
	globals := map[string]string{SnapshotMode: "strict"}
	var v Variables
	v.Reset(globals)
	value, ok := OwnVariables[SnapshotMode].Accept("OFF")
	require.True(t, ok)
	v.SetOwn(SnapshotMode, value)
	assert.Equal(t, "off", v.Own(SnapshotMode))
	assert.Equal(t, "strict", Global(globals, SnapshotMode))

	for name, bad := range map[string]string{SnapshotMode: "on", QueryMemory: "1023"} {
		_, ok := OwnVariables[name].Accept(bad)
		assert.False(t, ok, name)
	}
}
