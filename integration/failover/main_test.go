// Package failover tests nodes that are replica sets, whose primaries die, hang, are cut off or are replaced.
package failover

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
