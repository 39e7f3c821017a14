// Package random compares Shoal with one MySQL on generated queries and writes.
package random

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
