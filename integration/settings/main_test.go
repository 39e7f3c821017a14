// Package settings tests clusters whose nodes are not set up alike, or not as MySQL comes.
package settings

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
