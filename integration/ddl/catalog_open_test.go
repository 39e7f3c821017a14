package ddl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
)

// One story, because its two servers are slow to start: a MySQL with data becomes a cluster's home.
func TestCatalogFromFirstStartToNewerVersion(t *testing.T) {
	set := harness.StartNodes(t, 2)
	nodes := harness.Addresses(set)
	home, other := harness.Connect(t, nodes[0], ""), harness.Connect(t, nodes[1], "")
	home.Exec("CREATE DATABASE old CHARACTER SET latin1", "USE old", "CREATE TABLE z (id INT PRIMARY KEY)",
		"INSERT INTO z VALUES (1)",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES z (id))", "CREATE VIEW a AS SELECT * FROM z")
	refused := func(nodes []string, options services.Options, message string) {
		t.Helper()
		_, err := harness.OpenCatalog(t, nodes, options)
		require.ErrorContains(t, err, message)
	}
	secret := services.Options{RootPassword: "secret"}

	refused(nodes, services.Options{}, "SHOAL_ROOT_PASSWORD")
	assert.Empty(t, home.Rows("SHOW DATABASES LIKE 'shoal'"))
	refused([]string{nodes[0], harness.Nodes()[1]}, secret, "already belongs to the cluster whose home node is")
	other.Exec("CREATE DATABASE old", "CREATE TABLE old.mine (id INT)")
	refused(nodes, secret, `it has tables in the database "old"`)
	other.Exec("DROP DATABASE old")
	alias := strings.Replace(nodes[1], "127.0.0.1", "localhost", 1)
	refused([]string{nodes[0], nodes[1], alias}, secret, "are the same MySQL server")

	first, err := harness.OpenCatalog(t, nodes, secret)
	require.NoError(t, err)
	assert.Equal(t, schema.Single, first.Catalog.Snapshot().Table(schema.Name{Database: "old", Table: "z"}).Placement)
	assert.Equal(t, home.Rows("SHOW FULL TABLES FROM old"), other.Rows("SHOW FULL TABLES FROM old"))
	assert.Equal(t, home.Rows("SHOW CREATE DATABASE old"), other.Rows("SHOW CREATE DATABASE old"))
	assert.Equal(t, "1", home.Value("SELECT COUNT(*) FROM old.z"))
	assert.Equal(t, "0", other.Value("SELECT COUNT(*) FROM old.z"))

	again, err := harness.OpenCatalog(t, nodes[:1], services.Options{RootPassword: "ignored"})
	require.NoError(t, err)
	assert.Equal(t, first.Catalog.Snapshot(), again.Catalog.Snapshot())
	assert.Equal(t, nodes, again.Catalog.Snapshot().Nodes)
	assert.True(t, accounts.VerifyPassword(again.Accounts.Current().All()[0].PasswordHash, "secret"))
	assert.NotContains(t, home.Value("SELECT password_hash FROM shoal.catalog_accounts"), "secret")

	moved, err := harness.OpenCatalog(t, []string{nodes[0], alias}, secret)
	require.NoError(t, err)
	assert.Equal(t, []string{nodes[0], alias}, moved.Catalog.Snapshot().Nodes)
	refused([]string{nodes[0], harness.Reference()}, secret, "shoal.add_node")
	refused([]string{nodes[1], nodes[0]}, secret, "whose home node is "+nodes[0])

	home.Exec("UPDATE shoal.catalog_state SET hash_version = 2")
	refused(nodes, secret, "hash version 2")
	home.Exec("UPDATE shoal.catalog_state SET hash_version = 1, format_version = 3")
	refused(nodes, secret, "format version 3")

	// An older catalog is upgraded, but not under a proxy of its own version.
	home.Exec("UPDATE shoal.catalog_state SET format_version = 1", "DROP TABLE shoal.catalog_windows",
		"INSERT INTO shoal.catalog_proxies VALUES (7, 0, '[]', FALSE)", "DO GET_LOCK('shoal.proxy.7', 0)")
	refused(nodes, secret, "stop all of them first")
	home.Exec("DO RELEASE_ALL_LOCKS()")
	_, err = harness.OpenCatalog(t, nodes, secret)
	require.NoError(t, err)
	assert.Equal(t, "2", home.Value("SELECT format_version FROM shoal.catalog_state"))
	home.Exec("SELECT * FROM shoal.catalog_windows")
}
