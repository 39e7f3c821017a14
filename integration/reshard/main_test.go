// Package reshard tests moving rows while clients work: changes of placement, and adding and draining nodes.
package reshard

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
