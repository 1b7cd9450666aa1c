package intake

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	maxDatagramBytes = 64 << 10
	// socketBytes is asked of the system, which may grant less.
	socketBytes = 8 << 20
	// So many bytes of records may wait for a commit. Beyond that, datagrams wait in the socket.
	waitingBytes = 512 << 10
)

// Datagrams takes a stream's records over UDP. One goroutine reads while another commits, so that a slow disk drops none.
type Datagrams struct {
	in      *Intake
	to      *Target
	socket  *net.UDPConn
	origin  uint64
	dropped atomic.Uint64

	stopping  context.Context
	beginStop context.CancelFunc
	running   sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	waiting ringbuf.Run
	ended   bool
}

// ListenUDP takes an address, and reads nothing yet.
func (in *Intake) ListenUDP(addr string, to *Target) (*Datagrams, error) {
	socket, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, err
	}
	d := &Datagrams{in: in, to: to, socket: socket.(*net.UDPConn), origin: rand.Uint64() | 1<<63}
	d.changed.L = &d.mu
	d.stopping, d.beginStop = context.WithCancel(context.Background())
	for size := socketBytes; size > maxDatagramBytes && d.socket.SetReadBuffer(size) != nil; { // some systems refuse what others cap
		size /= 2
	}
	return d, nil
}

// Start serves in the background.
func (d *Datagrams) Start() {
	d.running.Go(d.read)
	d.running.Go(d.commitAll)
}

// Addr is the address that it listens on.
func (d *Datagrams) Addr() string { return d.socket.LocalAddr().String() }

// Stream is the name of the stream that it feeds.
func (d *Datagrams) Stream() string { return d.to.Name() }

// Dropped counts the datagrams for which the socket had no room, where the system tells.
func (d *Datagrams) Dropped() uint64 {
	if count, known := droppedBy(d.socket); known {
		d.dropped.Store(count)
	}
	return d.dropped.Load()
}

// Stop reads on until the socket is empty, or ctx ends.
func (d *Datagrams) Stop(ctx context.Context) {
	d.beginStop()
	_ = d.socket.SetReadDeadline(time.Now().Add(quietAtShutdown))
	defer context.AfterFunc(ctx, func() { _ = d.socket.Close() })()
	d.running.Wait()
	if count := d.Dropped(); count > 0 {
		d.in.config.Log.Warn().Uint64("datagrams", count).Str("udp", d.Addr()).Msg("the system has dropped datagrams; raise net.core.rmem_max, or send over TCP")
	}
	_ = d.socket.Close()
}

func (d *Datagrams) read() {
	defer d.change(func() { d.ended = true })
	buffer, options, out := make([]byte, maxDatagramBytes), d.in.decodeOptions(nil), &datagram{Datagrams: d}
	options.Format, options.NoHeader = d.to.Format, d.to.NoHeader
	json := decode.NewJSON(options, out)
	for {
		if d.stopping.Err() != nil {
			_ = d.socket.SetReadDeadline(time.Now().Add(quietAtShutdown))
		}
		size, from, err := d.socket.ReadFromUDP(buffer)
		if web.IsTimeout(err) || errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue // Windows reports a datagram that was too long, or an ICMP message
		}
		out.envelope.Peer = from
		if err := decodeMessage(buffer[:size], json, options, out); err != nil {
			out.Invalid(1, decode.Quote(err, buffer[:size]))
		}
	}
}

func (d *Datagrams) change(how func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	how()
	d.changed.Broadcast()
}

func (d *Datagrams) commitAll() {
	defer d.to.AddConnection(d.origin, "UDP at "+d.Addr())()
	var run ringbuf.Run
	for {
		d.change(func() {
			for d.waiting.Count == 0 && !d.ended {
				d.changed.Wait()
			}
			run, d.waiting = d.waiting, ringbuf.Run{Lines: run.Lines[:0]}
		})
		if run.Count == 0 {
			return
		}
		run.Origin = d.origin
		if err := d.to.commitRead(d.stopping, stream.Commitment{Runs: []ringbuf.Run{run}}, &datagram{Datagrams: d}); err != nil {
			d.in.invalidLog.Error().Err(err).Int("records", run.Count).Msg("records that came over UDP could not be taken")
		}
	}
}

// datagram takes what the decoder finds in one.
type datagram struct {
	*Datagrams
	envelope Envelope
}

// Records queues them for the next commit.
func (d *datagram) Records(lines []byte, count int) error {
	return d.in.stamp(lines, count, &d.envelope, func(lines []byte, count int) error {
		d.change(func() {
			for len(d.waiting.Lines) >= waitingBytes {
				d.changed.Wait()
			}
			d.waiting.Lines, d.waiting.Count = append(d.waiting.Lines, lines...), d.waiting.Count+count
		})
		return nil
	})
}

// Invalid counts input that is no record.
func (d *datagram) Invalid(line int, err error) {
	var invalid invalidInput
	invalid.add(d.in, d.to, line, err)
	invalid.commit(d.in, d.to)
	d.in.invalidLog.Warn().Err(err).Stringer("sender", d.envelope.Peer).Msg("invalid input over UDP; /v1/stats counts all of it")
}
