package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/cluster/gossip"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// AnswerTimeout is how long a proxy waits for another's answer.
const AnswerTimeout = 2 * time.Second

var errNoAnswer = errors.New("it did not answer in time")

// Topic is a kind of question Q that proxies put to each other, and whose answer is an A. Both travel as JSON.
type Topic[Q, A any] struct {
	name  string
	peers *Peers
}

// NewTopic registers the function with which this proxy answers a topic. Proxies of different versions may talk to each
// other, so a topic's name and JSON must stay the same.
func NewTopic[Q, A any](p *Peers, name string, answer func(ctx context.Context, question Q) A) Topic[Q, A] {
	p.handlers[name] = gossip.Handle(func(question Q) A { return answer(p.ctx, question) })
	return Topic[Q, A]{name, p}
}

// Ask puts a question to one other proxy.
func (t Topic[Q, A]) Ask(ctx context.Context, to Proxy, question Q) (A, error) {
	return t.ask(ctx, to.peer(), question)
}

func (t Topic[Q, A]) ask(ctx context.Context, to gossip.Peer, question Q) (answer A, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, AnswerTimeout, errNoAnswer)
	defer cancel()
	err = t.peers.ring.Load().Ask(ctx, to, t.name, question, &answer)
	return answer, err
}

// AskLeader puts a question to the leader. It reports false if that is this proxy, or does not answer.
func (t Topic[Q, A]) AskLeader(ctx context.Context, question Q) (answer A, answered bool) {
	ring := t.peers.ring.Load()
	if ring == nil {
		return answer, false
	}
	leader := ring.Leader()
	if leader == ring.Self() {
		return answer, false
	}
	answer, err := t.ask(ctx, leader, question)
	return answer, err == nil
}

// Reply is one proxy's answer, or why there is none.
type Reply[A any] struct {
	From   Proxy
	Answer A
	Err    error
}

// AskOthers puts a question to all other proxies at once.
func (t Topic[Q, A]) AskOthers(ctx context.Context, question Q) []Reply[A] {
	others := t.peers.Others(ctx)
	replies := make([]Reply[A], len(others))
	var asking sync.WaitGroup
	for i, other := range others {
		asking.Go(func() {
			answer, err := t.Ask(ctx, other, question)
			replies[i] = Reply[A]{other, answer, err}
		})
	}
	asking.Wait()
	return replies
}

// Gather returns the other proxies' lists as one. It warns of each proxy that has its lease but did not answer.
func Gather[A any](ctx context.Context, t Topic[struct{}, []A], warn func(sqlerr.Warning)) (all []A) {
	for _, reply := range t.AskOthers(ctx, struct{}{}) {
		all = append(all, reply.Answer...)
		if reply.Err != nil && reply.From.HasLease {
			warn(Unreachable(reply.From, reply.Err).AsWarning())
		}
	}
	return all
}

// Unreachable returns the error for a proxy that did not answer.
func Unreachable(proxy Proxy, cause error) *sqlerr.Error {
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
		"The proxy at %s cannot be reached through gossip: %v", proxy.Clients, cause)
}
