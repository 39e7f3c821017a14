package programs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func TestWhichProgramsTheHomeNodeCannotRun(t *testing.T) {
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{}}
	for name, placement := range map[string]schema.Placement{
		"log": schema.Single, "job": schema.Single, "rates": schema.Broadcast, "orders": schema.Sharded,
	} {
		table := &schema.Table{Name: schema.Name{Database: "shop", Table: name}, Placement: placement}
		snapshot.Tables[table.Name] = table
	}
	const event, trigger = "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO ", "CREATE TRIGGER g BEFORE INSERT ON "
	for sql, want := range map[string]bool{
		event + "INSERT INTO log SELECT * FROM rates":                   false,
		event + "BEGIN START TRANSACTION; DELETE FROM log; COMMIT; END": false,
		event + "BEGIN DO 1; DO (SELECT 1 FROM orders); END":            true,
		event + "UPDATE rates SET x = 1":                                true,
		event + "PREPARE s FROM @sql":                                   true,
		trigger + "job FOR EACH ROW INSERT INTO log VALUES (@who)":      false,
		trigger + "job FOR EACH ROW SET NEW.who = USER()":               true,
		trigger + "orders FOR EACH ROW SET NEW.x = 1":                   true,
	} {
		in, err := syntax.Scan(sql, "shop", lex.Mode{})
		require.NoError(t, err)
		got, err := newInventory(snapshot).NeedsGuard(t.Context(), nil, syntax.Parse(in).(*syntax.Program))
		require.NoError(t, err)
		assert.Equal(t, want, got, sql)
	}
}
