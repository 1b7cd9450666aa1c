package mqttsource

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

const (
	keepAlive = 10 * time.Second
	// ioTimeout is for a connection, a login or a write.
	ioTimeout = 5 * time.Second
	// The broker keeps messages for a gateway that is away so long.
	sessionSeconds uint32 = 7 * 24 * 3600
	// maxUnacknowledged replaces the broker's own limit, which is 20 in Mosquitto. The protocol allows no more.
	maxUnacknowledged uint16 = 65535
)

// session is one connection. The library's client is not used: it acknowledges on a timer, at a cost that grows with the square of what is pending.
type session struct {
	conn      net.Conn
	in        *bufio.Reader
	filter    string
	resumed   bool
	pingEvery time.Duration

	due     chan struct{} // there are acknowledgements to send
	closing chan struct{}
	writer  sync.WaitGroup

	mu      sync.Mutex
	pending []*delivery // in order of arrival
}

// delivery is a message's packet id, which is 0 at QoS 0.
type delivery struct {
	id      uint16
	settled bool
}

func open(ctx context.Context, t *target, id string, lasting bool) (_ *session, err error) {
	ctx, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if t.secure != nil {
		dial = (&tls.Dialer{Config: t.secure}).DialContext
	}
	conn, err := dial(ctx, "tcp", t.address)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, in: bufio.NewReaderSize(conn, 64<<10), filter: t.filter, due: make(chan struct{}, 1), closing: make(chan struct{})}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = s.logIn(t, id, lasting); !keep() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) logIn(t *target, id string, lasting bool) error {
	hello := &packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: id, KeepAlive: uint16(keepAlive / time.Second), CleanStart: !lasting,
		Properties: &packets.Properties{ReceiveMaximum: new(maxUnacknowledged)},
	}
	if lasting {
		hello.Properties.SessionExpiryInterval = new(sessionSeconds)
	}
	password, hasPassword := t.login.Password()
	hello.Username, hello.UsernameFlag, hello.Password, hello.PasswordFlag = t.login.Username(), t.login != nil, []byte(password), hasPassword
	errNoMQTT := errors.New("the server does not answer in MQTT 5; check the port, and whether it needs mqtts://")
	if _, err := hello.WriteTo(s.conn); err != nil {
		return err
	}
	if first, err := s.in.Peek(1); err != nil || first[0]>>4 != packets.CONNACK {
		return errors.Join(errNoMQTT, err)
	}
	reply, err := packets.ReadPacket(s.in)
	if err != nil {
		return errNoMQTT
	}
	answer := reply.Content.(*packets.Connack)
	switch answer.ReasonCode {
	case packets.ConnackSuccess:
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized:
		return errors.New("the broker denies access; check the user and the password")
	default:
		return fmt.Errorf("the broker refuses the connection, with the reason code %#x", answer.ReasonCode)
	}
	s.resumed, s.pingEvery = answer.SessionPresent, keepAlive/2
	if own := answer.Properties.ServerKeepAlive; own != nil && *own > 0 {
		s.pingEvery = min(s.pingEvery, time.Duration(*own)*time.Second/2)
	}
	return nil
}

func (s *session) settle(deliveries []*delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range deliveries {
		d.settled = true
	}
	select {
	case s.due <- struct{}{}:
	default:
	}
}

// appendAcks takes the settled messages that no unsettled one precedes.
func (s *session) appendAcks(out []byte) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.pending) > 0 && s.pending[0].settled; s.pending = s.pending[1:] {
		out = append(out, packets.PUBACK<<4, 2, byte(s.pending[0].id>>8), byte(s.pending[0].id))
	}
	return out
}

// write sends acknowledgements and pings until the session closes.
func (s *session) write() {
	pings := time.NewTicker(s.pingEvery)
	defer pings.Stop()
	var out []byte
	for last := false; !last; {
		select {
		case <-s.due:
			out = s.appendAcks(out[:0])
		case <-pings.C:
			out = append(out[:0], packets.PINGREQ<<4, 0)
		case <-s.closing:
			out, last = append(s.appendAcks(out[:0]), packets.DISCONNECT<<4, 0), true
		}
		_ = s.conn.SetWriteDeadline(time.Now().Add(ioTimeout))
		if _, err := s.conn.Write(out); err != nil {
			_ = s.conn.Close() // the reader reports it
			return
		}
	}
}

func (s *session) close() {
	close(s.closing)
	s.writer.Wait()
	// With input unread, closing would be a reset, which may cost the last acknowledgements.
	_ = s.conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = s.in.WriteTo(io.Discard)
	_ = s.conn.Close()
}
