// Package admin tests what an operator uses: the command line, the status page, metrics and the views in schema shoal.
package admin

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
