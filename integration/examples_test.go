package integration

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func runProgram(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	output, err := exec.Command(program, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestTheGORMExample(t *testing.T) {
	w, program := newTwin(t), filepath.Join(t.TempDir(), "gorm")
	runProgram(t, "go", "build", "-o", program, "../examples/gorm")
	dsn := fmt.Sprintf("root@tcp(%s)/%s", rig.proxy.address, w.database)
	require.Equal(t, "Ada spent 2000\nBo spent 350\n", runProgram(t, program, dsn))
	// The second run's migration reads the table's description back.
	created := w.shoal.rows("SHOW COLUMNS FROM purchases")
	require.Equal(t, "Ada spent 4000\nBo spent 700\n", runProgram(t, program, dsn))
	require.Equal(t, created, w.shoal.rows("SHOW COLUMNS FROM purchases"))
	require.NotEqual(t, "6", w.node(0).value("SELECT COUNT(*) FROM purchases"), "the rows are spread")
}

func TestTheJDBCExample(t *testing.T) {
	jar := cmp.Or(os.Getenv("JDBC_JAR"), "/usr/share/java/mariadb-java-client.jar")
	require.FileExists(t, jar, "scripts/get-jdbc installs it")
	classes := t.TempDir()
	runProgram(t, "javac", "-d", classes, "../examples/jdbc/Transfer.java")
	for _, options := range []string{
		"", "&useServerPrepStmts=true&useCompression=true", "&rewriteBatchedStatements=true",
	} {
		url := fmt.Sprintf("jdbc:mariadb://%s/%s?user=root%s", rig.proxy.address, newTwin(t).database, options)
		require.Equal(t, "from 70.00 to 130.00, 800.00 in all\n", runProgram(t, "java", "-cp", jar+":"+classes,
			"Transfer", url), options)
	}
}
