package failover

import (
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestANewcomerCanKillAPrimaryOfDev(t *testing.T) {
	arguments := []string{"dev", "--nodes", "1", "--dir", harness.DataDir(t), "--listen", "127.0.0.1:0"}
	dev, err := harness.LaunchProxy(t, nil, append(arguments, "--replicas", "2")...)
	require.NoError(t, err)
	advice := regexp.MustCompile(`kill -9 (\d+)`)
	harness.WaitUntil(t, "the banner is complete", func() bool { return advice.MatchString(dev.Log()) })
	c := harness.Connect(t, dev.Address, "shop")
	c.Exec("INSERT INTO customers VALUES (5000, 'Kept', 'NO')")
	primary, _ := strconv.Atoi(advice.FindStringSubmatch(dev.Log())[1])
	require.Positive(t, primary)
	require.NoError(t, syscall.Kill(primary, syscall.SIGKILL))
	const read = "SELECT name FROM customers WHERE id = 5000"
	require.Equal(t, "Kept", c.Value(read))
	require.Equal(t, "1", c.Value("SELECT failovers FROM shoal.nodes"))
	require.NoError(t, dev.Command.Process.Signal(os.Interrupt))
	<-dev.Exited

	_, err = harness.LaunchProxy(t, nil, arguments...)
	require.ErrorContains(t, err, "pass --replicas 2")
	dev, err = harness.LaunchProxy(t, nil, append(arguments, "--replicas", "2")...)
	require.NoError(t, err)
	require.Equal(t, "Kept", harness.Connect(t, dev.Address, "shop").Value(read))
}
