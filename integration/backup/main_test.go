// Package backup tests the locks and positions that backups use, and the procedures of docs/backups.md.
package backup

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
