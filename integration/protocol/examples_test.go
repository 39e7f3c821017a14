package protocol

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func runProgram(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	output, err := exec.Command(program, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestTheGORMExample(t *testing.T) {
	w, program := harness.NewTwin(t), filepath.Join(t.TempDir(), "gorm")
	runProgram(t, "go", "build", "-o", program, "../../examples/gorm")
	dsn := fmt.Sprintf("root@tcp(%s)/%s", harness.SharedProxy().Address, w.Database)
	require.Equal(t, "Ada spent 2000\nBo spent 350\n", runProgram(t, program, dsn))
	// The second run's migration reads the table's description back.
	created := w.Shoal.Rows("SHOW COLUMNS FROM purchases")
	require.Equal(t, "Ada spent 4000\nBo spent 700\n", runProgram(t, program, dsn))
	require.Equal(t, created, w.Shoal.Rows("SHOW COLUMNS FROM purchases"))
	require.NotEqual(t, "6", w.Node(0).Value("SELECT COUNT(*) FROM purchases"), "the rows are spread")
}

func TestTheJDBCExample(t *testing.T) {
	jar := cmp.Or(os.Getenv("JDBC_JAR"), "/usr/share/java/mariadb-java-client.jar")
	require.FileExists(t, jar, "scripts/get-jdbc installs it")
	classes := t.TempDir()
	runProgram(t, "javac", "-d", classes, "../../examples/jdbc/Transfer.java")
	for _, options := range []string{
		"", "&useServerPrepStmts=true&useCompression=true", "&rewriteBatchedStatements=true",
	} {
		url := fmt.Sprintf("jdbc:mariadb://%s/%s?user=root%s", harness.SharedProxy().Address,
			harness.NewTwin(t).Database, options)
		require.Equal(t, "from 70.00 to 130.00, 800.00 in all\n",
			runProgram(t, "java", "-cp", jar+":"+classes, "Transfer", url), options)
	}
}
