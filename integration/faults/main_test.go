// Package faults tests that commits, jobs and the cluster survive proxies and nodes that die, hang or lose their link.
package faults

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
