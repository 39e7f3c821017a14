package gossip

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
)

// Handler answers the messages of one topic.
type Handler func(question json.RawMessage) (answer any, err error)

// Handle makes a [Handler] of a function whose argument and result can be written as JSON.
func Handle[Q, A any](f func(Q) A) Handler {
	return func(raw json.RawMessage) (any, error) {
		var question Q
		if err := json.Unmarshal(raw, &question); err != nil {
			return nil, err
		}
		return f(question), nil
	}
}

// envelope is a question if it has a topic, and else an answer. A hint is a question without an ID.
type envelope struct {
	From Peer
	// To keeps a message from a later proxy at the same address.
	To      string
	ID      uint64 `json:",omitempty"`
	Topic   string `json:",omitempty"`
	Body    json.RawMessage
	Failure string `json:",omitempty"`
}

// Hint sends a topic to all other members, in one datagram each.
func (r *Ring) Hint(topic string) {
	for _, peer := range r.Others() {
		_ = r.send(peer, envelope{Topic: topic}, nil) // a hint may be lost
	}
}

// Ask puts a question to a proxy, which need not be in the ring, and waits until ctx is done for its answer.
func (r *Ring) Ask(ctx context.Context, peer Peer, topic string, question, answer any) error {
	id, replies, unsent := rand.Uint64()|1, make(chan envelope, 1), make(chan error, 1)
	r.mu.Lock()
	r.waiting[id] = replies
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.waiting, id)
	}()
	go func() {
		if err := r.send(peer, envelope{ID: id, Topic: topic}, question); err != nil {
			unsent <- err
		}
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-unsent:
		return err
	case reply := <-replies:
		if reply.Failure != "" {
			return errors.New(reply.Failure)
		}
		return json.Unmarshal(reply.Body, answer)
	}
}

func (r *Ring) send(to Peer, e envelope, body any) error {
	node, err := to.node()
	if err != nil {
		return err
	}
	e.Body, err = json.Marshal(body)
	if err != nil {
		return err
	}
	e.From, e.To = r.self, to.Name
	message, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if e.ID == 0 {
		return r.list.SendBestEffort(node, message)
	}
	return r.list.SendReliable(node, message)
}

func (d delegate) NotifyMsg(message []byte) {
	var e envelope
	if json.Unmarshal(message, &e) == nil {
		go d.receive(e)
	}
}

func (r *Ring) receive(e envelope) {
	<-r.started
	if e.To != r.self.Name {
		return
	}
	if e.Topic == "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		if replies := r.waiting[e.ID]; replies != nil {
			delete(r.waiting, e.ID)
			replies <- e
		}
		return
	}
	var answer any
	err := fmt.Errorf("its version of Shoal knows nothing of %q", e.Topic)
	if handler := r.config.Handlers[e.Topic]; handler != nil {
		answer, err = handler(e.Body)
	}
	reply := envelope{ID: e.ID}
	if err != nil {
		reply.Failure = err.Error()
	}
	if e.ID != 0 {
		if err := r.send(e.From, reply, answer); err != nil {
			slog.Debug("cannot answer a proxy", "address", e.From.Address, "error", err)
		}
	}
}
