package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks"
)

// DefaultStream is where records go that name no stream, and what a lane reads that names none.
const DefaultStream = queries.DefaultStream

const maxStreams = 256 // each has a journal, with a goroutine and open files

// A name is also a folder's, on file systems that ignore letter case.
var streamName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)

// Stream is one kind of record.
type Stream struct {
	Name               string
	TCPAddrs, UDPAddrs []string
	// AnonymousAddrs are those of its listeners that ask for no token, though there is an [Access.TokenFile].
	AnonymousAddrs []string
	// Archive, if set, gets the stream's records through a lane named archive, or archive/NAME. The gateway closes it.
	Archive sinks.Processor

	// These replace the gateway's settings for this stream, unless they are zero.
	Format                      decode.Format
	NoHeader                    bool
	TimeField, TimeUnit, TimeBy string
	Lateness, Idle              time.Duration
}

// streamsWithDefaults has events first.
func (c Config) streamsWithDefaults() []Stream {
	streams := slices.Clone(c.Streams)
	events := Stream{Name: DefaultStream}
	if i := slices.IndexFunc(streams, func(s Stream) bool { return s.Name == DefaultStream }); i >= 0 {
		events = streams[i]
		streams = slices.Delete(streams, i, i+1)
	}
	if c.TCPAddr != "" {
		events.TCPAddrs = slices.Concat([]string{c.TCPAddr}, events.TCPAddrs)
	}
	streams = slices.Insert(streams, 0, events)
	for i := range streams {
		s := &streams[i]
		s.Format, s.NoHeader, s.Lateness = cmp.Or(s.Format, c.Format), s.NoHeader || c.NoHeader, cmp.Or(s.Lateness, c.Lateness)
		s.TimeField, s.TimeUnit = cmp.Or(s.TimeField, c.TimeField), cmp.Or(s.TimeUnit, c.TimeUnit)
		s.TimeBy, s.Idle = cmp.Or(s.TimeBy, c.TimeBy), cmp.Or(s.Idle, c.Idle)
	}
	return streams
}

func (c Config) streamNames() (names []string) {
	for _, s := range c.Streams {
		names = append(names, s.Name)
	}
	return names
}

// streamIndex fails with the names that there are.
func (c Config) streamIndex(name string) (int, error) {
	i := slices.IndexFunc(c.Streams, func(s Stream) bool { return s.Name == cmp.Or(name, DefaultStream) })
	if i < 0 {
		return 0, fmt.Errorf("there is no stream %q; declare it with --stream, or use %s", name, strings.Join(c.streamNames(), ", "))
	}
	return i, nil
}

func (c Config) validateStreams() error {
	if len(c.Streams) > maxStreams {
		return fmt.Errorf("there can be at most %d streams", maxStreams)
	}
	for i, s := range c.Streams {
		format, formatErr := decode.ParseFormat(string(s.Format))
		switch {
		case !streamName.MatchString(s.Name):
			return fmt.Errorf("--stream %q is no name; use up to 64 of a-z, 0-9, '_' and '-', with a letter first", s.Name)
		case slices.Index(c.streamNames(), s.Name) < i:
			return fmt.Errorf("--stream %s is given twice", s.Name)
		case formatErr != nil || format != s.Format:
			return fmt.Errorf("--format is %q; use %s", s.Format, decode.Formats)
		}
		for _, addr := range s.TCPAddrs {
			if err := checkAddr("--tcp", addr); err != nil {
				return err
			}
		}
		for _, addr := range s.UDPAddrs {
			if err := checkAddr("--udp", addr); err != nil {
				return err
			}
			if (c.Access.TokenFile != "" || c.Access.ClientCAFile != "") && !slices.Contains(s.AnonymousAddrs, addr) {
				return fmt.Errorf("a datagram can show no token or certificate; to let anyone send to --udp %s, add --allow-anonymous %[1]s", addr)
			}
		}
	}
	return nil
}

// validateReaders wants no records to come in that nothing would take.
func (c Config) validateReaders() error {
	fed := c.streamNames()[1:]
	for _, s := range c.Sources {
		if _, err := c.streamIndex(s.Stream); err != nil {
			return fmt.Errorf("--source %s: %w", s.Name, err)
		}
		fed = append(fed, cmp.Or(s.Stream, DefaultStream))
	}
	if err := c.validateResults(); err != nil {
		return err
	}
	for _, l := range c.Lanes {
		if l.Results == DefaultStream {
			fed = append(fed, l.Results)
		}
	}
	readers := c.startingLanes()
	for _, name := range fed {
		if !slices.ContainsFunc(readers, func(l Lane) bool { return slices.Contains(l.From, name) }) {
			return fmt.Errorf("nothing reads the stream %s; give a sink 'from: %[1]s', or a query FROM %[1]s, or send nothing to it and leave it out", name)
		}
	}
	return nil
}
