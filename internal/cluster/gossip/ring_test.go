package gossip

import (
	"bytes"
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type member struct {
	*Ring
	hinted chan struct{}
	lost   chan Peer
}

func start(t *testing.T, key byte) member {
	m, loopback := member{hinted: make(chan struct{}, 100), lost: make(chan Peer, 100)},
		netip.MustParseAddrPort("127.0.0.1:0")
	var err error
	m.Ring, err = Start(Config{
		Bind: loopback, Advertise: loopback, Key: bytes.Repeat([]byte{key}, 32), Lost: func(p Peer) {
			m.lost <- p
		},
		Handlers: map[string]Handler{
			"upper": Handle(strings.ToUpper), "hint": Handle(func(any) any { m.hinted <- struct{}{}; return nil }),
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.list.Shutdown() })
	return m
}

func TestProxiesTalkAndTheOldestLeads(t *testing.T) {
	old, young := start(t, 1), start(t, 1)
	young.Join([]Peer{old.Self()})
	require.Equal(t, old.Self(), young.Leader())
	require.Equal(t, old.Self(), old.Leader())
	young.Join(nil)
	require.Equal(t, young.Self(), young.Leader(), "a member that should not be one does not lead")
	young.Join([]Peer{old.Self()})

	var answer string
	require.NoError(t, young.Ask(t.Context(), old.Self(), "upper", strings.Repeat("a", 1<<20), &answer))
	require.Equal(t, strings.Repeat("A", 1<<20), answer)
	require.ErrorContains(t, young.Ask(t.Context(), old.Self(), "lower", "A", &answer), "knows nothing")
	require.Eventually(t, func() bool { young.Hint("hint"); return len(old.hinted) > 0 }, time.Minute,
		50*time.Millisecond)

	require.NoError(t, old.list.Shutdown())
	require.Equal(t, old.Self(), <-young.lost)
	require.Equal(t, young.Self(), young.Leader())
}

func TestAnotherKeyIsNotHeard(t *testing.T) {
	ours, theirs := start(t, 1), start(t, 2)
	theirs.Join([]Peer{ours.Self()})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	require.Error(t, theirs.Ask(ctx, ours.Self(), "hint", nil, new(any)))
	require.Empty(t, ours.hinted)
	require.Empty(t, ours.Others())
}
