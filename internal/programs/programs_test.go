package programs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func TestAProgramMayUseOnlyRowsThatItsNodeHasAllOf(t *testing.T) {
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{}}
	for name, placement := range map[string]schema.Placement{
		"log": schema.Single, "rates": schema.Broadcast, "orders": schema.Sharded,
	} {
		table := &schema.Table{Name: schema.Name{Database: "shop", Table: name}, Placement: placement}
		snapshot.Tables[table.Name] = table
	}
	for sql, want := range map[string]string{
		"CREATE PROCEDURE p() INSERT INTO log SELECT * FROM rates": "",
		"CREATE PROCEDURE other.p() SELECT * FROM orders":          "",
		"DROP TRIGGER orders": "",
		"CREATE PROCEDURE p() BEGIN DO 1; SELECT * FROM orders; END":          "which reads the sharded table orders",
		"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO UPDATE rates SET x = 1":    "which changes the broadcast table rates",
		"CREATE TRIGGER g BEFORE INSERT ON orders FOR EACH ROW SET NEW.x = 1": "the trigger g on the sharded table orders",
		"CREATE PROCEDURE p() PREPARE s FROM @sql":                            "the procedure p which has dynamic SQL",
	} {
		in, err := syntax.Scan(sql, "shop", lex.Mode{})
		require.NoError(t, err)
		err = Check(syntax.Parse(in).(*syntax.Program), snapshot)
		if want == "" {
			assert.NoError(t, err, sql)
		} else {
			assert.ErrorContains(t, err, want, sql)
		}
	}
}
