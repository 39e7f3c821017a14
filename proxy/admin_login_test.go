package proxy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePagesPasswordIsNotAskedForInTheClearBeyondLoopback(t *testing.T) {
	var s Server
	assert.True(t, s.MayAskForPassword("127.0.0.1:5000", false))
	assert.True(t, s.MayAskForPassword("[::1]:5000", false))
	assert.True(t, s.MayAskForPassword("192.0.2.1:5000", true))
	assert.False(t, s.MayAskForPassword("192.0.2.1:5000", false))
	assert.False(t, s.MayAskForPassword("", false))
	s.allowsPlainLogin = true
	assert.True(t, s.MayAskForPassword("192.0.2.1:5000", false))
}
