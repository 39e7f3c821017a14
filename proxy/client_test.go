package proxy

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/wire"
)

func TestAClientLearnsWhyItIsDisconnected(t *testing.T) {
	for cause, want := range map[error]uint16{
		wire.ErrTooLarge:       mysql.ER_NET_PACKET_TOO_LARGE,
		wire.ErrMalformed:      mysql.ER_HANDSHAKE_ERROR,
		os.ErrDeadlineExceeded: 4031,
		errShutdown:            mysql.ER_SERVER_SHUTDOWN,
	} {
		var sent bytes.Buffer
		(&client{out: wire.NewClient(&sent, 0)}).reportDisconnect(cause)
		const header = 4
		assert.EqualValues(t, mysql.ERR_HEADER, sent.Bytes()[header])
		assert.Equal(t, want, binary.LittleEndian.Uint16(sent.Bytes()[header+1:]))
	}
}

func TestADeadlineIsRenewedOnlyWhenItWouldComeEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deadline time.Time
		assert.True(t, renew(&deadline, time.Minute))
		time.Sleep(deadlineSlack)
		assert.False(t, renew(&deadline, time.Minute))
		time.Sleep(time.Millisecond)
		assert.True(t, renew(&deadline, time.Minute))
		assert.True(t, renew(&deadline, time.Second), "a shorter timeout applies at once")
	})
}

func TestTheWatcherForgetsAnIdleClientUntilItsNextCommand(t *testing.T) {
	var w watcher
	c := new(client)
	isWatched := func() bool {
		_, found := w.active.Load(c)
		return found
	}
	w.begin(c)
	assert.True(t, c.busy())
	c.step.Add(1)
	w.visit(c)
	assert.True(t, isWatched(), "it was active since the last visit")
	w.visit(c)
	assert.False(t, isWatched())
	w.begin(c)
	assert.True(t, isWatched())
}
