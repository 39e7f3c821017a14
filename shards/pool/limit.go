package pool

import (
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
)

// A pool shrinks by filling some of its own slots, so that callers go on queueing in one place.

const (
	// headroom is left of a server's max_connections for KILLs, Shoal's own work and an administrator.
	headroom = 24
	// serverFullPeriod is how long a pool stops growing after the server has refused a connection, and serverFullPause
	// is the wait before that caller tries again.
	serverFullPeriod = time.Second
	serverFullPause  = 20 * time.Millisecond
)

// fitServer shrinks the pool, once, to what the server's max_connections allows.
func (p *Pool) fitServer(conn *Conn) error {
	if !p.fitted.CompareAndSwap(false, true) {
		return nil
	}
	conn.SetDeadline(time.Now().Add(p.config.DialTimeout))
	defer conn.SetDeadline(time.Time{})
	limit, err := maxConnections(conn.Node)
	if err != nil {
		p.fitted.Store(false)
		return err
	}
	if surplus := p.config.Size - max(limit-headroom, limit/4, 1); surplus > 0 {
		withheld := p.withhold(surplus)
		// Slots that are in use just now are taken as they come back.
		go func() {
			for range surplus - withheld {
				p.slots <- struct{}{}
				p.withheld.Add(1)
			}
		}()
	}
	return nil
}

func maxConnections(node *wire.Node) (limit int, err error) {
	if err := node.Send(mysql.COM_QUERY, []byte("SELECT @@max_connections LIMIT 1")); err != nil {
		return 0, err
	}
	var row []byte
	_, err = node.ReadReply()
	if err == nil {
		_, err = node.ReadColumns(1)
	}
	if err == nil {
		row, err = node.ReadItem()
	}
	if err != nil {
		return 0, err
	}
	field, _, _, _ := wire.NextField(row)
	limit, err = strconv.Atoi(string(field))
	if _, end := node.ReadItem(); !errors.Is(end, io.EOF) {
		return 0, wire.ErrMalformed
	}
	return limit, err
}

// withhold fills up to n free slots, and returns how many.
func (p *Pool) withhold(n int) int {
	for taken := range n {
		select {
		case p.slots <- struct{}{}:
			p.withheld.Add(1)
		default:
			return taken
		}
	}
	return max(n, 0)
}

func isServerFull(err error) bool {
	refusal, ok := errors.AsType[*mysql.MyError](err)
	return ok && (refusal.Code == mysql.ER_CON_COUNT_ERROR || refusal.Code == mysql.ER_TOO_MANY_USER_CONNECTIONS ||
		refusal.Code == mysql.ER_USER_LIMIT_REACHED)
}

// stopGrowing makes callers wait for the pool's existing connections while the server is full.
func (p *Pool) stopGrowing() {
	p.mu.Lock()
	withheld := p.withhold(p.config.Size - len(p.slots) - len(p.idle))
	p.mu.Unlock()
	time.AfterFunc(serverFullPeriod, func() {
		for range withheld {
			<-p.slots
			p.withheld.Add(-1)
		}
	})
}
