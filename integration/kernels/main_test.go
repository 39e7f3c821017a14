// Package kernels compares the functions that Shoal computes itself with MySQL's, on edge values.
package kernels

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
