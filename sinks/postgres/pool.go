package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/semaphore"
)

const (
	// A sink takes a tenth of the server's connections, and at most so many.
	maxConnections = 8
	allShares      = 840 // any number of connections up to that divides it
	connectTimeout = 10 * time.Second
	closeTimeout   = time.Second
)

// pool lends connections, and makes callers wait beyond its limit.
type pool struct {
	config atomic.Pointer[pgconn.Config]
	shares *semaphore.Weighted
	limit  atomic.Int64 // 1 until the server has said
	idle   chan *pgconn.PgConn
}

func newPool(url string, secure *tls.Config) (*pool, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil { // it quotes the URL
		return nil, errors.New("the URL's port, or a parameter such as sslmode or sslrootcert, is not valid")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tidegate")
	if secure != nil && (secure.RootCAs != nil || len(secure.Certificates) > 0) && config.TLSConfig != nil {
		verify := func(host string) *tls.Config {
			own := secure.Clone()
			own.ServerName = host
			return own
		}
		config.TLSConfig = verify(config.Host)
		config.Fallbacks = slices.DeleteFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil })
		for _, other := range config.Fallbacks {
			other.TLSConfig = verify(other.Host)
		}
	}
	p := &pool{shares: semaphore.NewWeighted(allShares), idle: make(chan *pgconn.PgConn, maxConnections)}
	p.config.Store(config)
	p.limit.Store(1)
	return p, nil
}

func (p *pool) fitTo(serversConnections int64) {
	p.limit.Store(min(max(serversConnections/10, 1), maxConnections))
}

func (p *pool) with(ctx context.Context, use func(*pgconn.PgConn) error) (err error) {
	share := allShares / p.limit.Load()
	if err := p.shares.Acquire(ctx, share); err != nil {
		return err
	}
	defer p.shares.Release(share)
	var conn *pgconn.PgConn
	select {
	case conn = <-p.idle:
	default:
		if conn, err = pgconn.ConnectConfig(ctx, p.config.Load()); err != nil {
			return err
		}
	}
	if err = use(conn); conn.IsClosed() || conn.TxStatus() != 'I' || stateOf(err) == readOnly { // after a failover, another host takes the writes
		hangUp(conn)
		p.closeIdle() // they will have fared alike
	} else {
		p.idle <- conn
	}
	return err
}

func (p *pool) closeIdle() {
	for {
		select {
		case conn := <-p.idle:
			hangUp(conn)
		default:
			return
		}
	}
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = conn.Close(ctx)
}
