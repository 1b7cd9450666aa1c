package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/execsink"
	"github.com/tidegate/tidegate/sinks/filesink"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/mean"
)

const sinkForms = "stdout, null, mean:FIELD, file:PATH, exec:COMMAND, or an http(s)://, nats:// or kafka:// URL"

var discard = sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })

// sinkSettings are the settings that each sink can have for itself in a --config file.
type sinkSettings struct {
	gateway.Lane
	address     string
	keyField    string
	clientBytes int
	shedTo      string
	headers     []string
	http        httpsink.Options
	exec        execsink.Options
	client      clientSettings
}

func (s *sinkSettings) declare(f *flagSet) {
	f.duration(&s.Deadline, "deadline", "each record is processed within `T` of its arrival, or shed")

	f.category = "Shedding"
	f.text((*string)(&s.Policy), "policy", "`NAME` of the rate control: adaptive, or paper for RCSW as published")
	f.list(&s.Priorities, "priority", "shed records that meet `CONDITION` last, as in level=error or status>=500; the first ranks highest")
	f.text(&s.FairBy, "fair-by", "shed from the largest senders first, by `FIELD`")
	f.text((*string)(&s.Shed), "shed", "`WHICH` records go: oldest, or sample to thin at random and add _weight")
	f.text(&s.shedTo, "shed-to", "keep shed records in `file:PATH`")
	f.duration(&s.MaxAge, "max-age", "shed records whose --time is over `AGE` old when they arrive")

	f.category = "Delivery"
	f.list(&s.headers, "sink-header", "add `'NAME: VALUE'` to the requests of HTTP sinks")
	f.text(&s.http.Format, "sink-format", "HTTP sinks send `FORM`: ndjson, array, or single for one record to a request (default: ndjson)")
	f.toggle(&s.http.Gzip, "sink-gzip", "HTTP sinks compress their requests")
	f.text(&s.keyField, "sink-key", "NATS and Kafka sinks key each message by `FIELD`")
	f.toggle(&s.exec.Ack, "exec-ack", "exec sinks confirm each record with a line on their standard output")
	f.count(&s.MaxInFlight, "max-in-flight", "make at most `N` calls at once to a remote job; 1 keeps records in order (default: found by measurement)")
	f.size(&s.MaxBatchBytes, "max-batch", "put at most `SIZE` in one call to a sink; less if memory is short")
	f.value(gatherFlag{&s.Gather}, "gather", "while a job keeps up, space its calls by `TIME`, as far as the deadline allows; 0 for none (default: T/10, at most 1s, for a remote job; T/40, at most 25ms, for others)")
	s.client.declare(f)
}

// gatherFlag is a duration whose 0 means none, since leaving it out means that the lane chooses.
type gatherFlag struct{ target *time.Duration }

func (g gatherFlag) Set(text string) error {
	spacing, err := time.ParseDuration(text)
	if err != nil || spacing < 0 {
		return errors.New("give a time with its unit, such as 500ms, or 0 for none")
	}
	*g.target = cmp.Or(spacing, ratecontrol.NoGather)
	return nil
}

func (g gatherFlag) Get() any { return *g.target }

func (g gatherFlag) String() string {
	if g.target == nil || *g.target == 0 {
		return ""
	}
	return max(*g.target, 0).String()
}

// lanes makes a lane for each address, from these settings and its own. Unless live, it leaves no trace on the system.
func (s sinkSettings) lanes(c *cli.Context, addresses []string, log zerolog.Logger, live bool) (lanes []gateway.Lane, err error) {
	uses, shedFiles, file := map[string]int{}, map[string]int{}, configOf(c)
	for i, address := range addresses {
		own := s
		own.address, own.Name = address, laneName(address)
		if uses[own.Name]++; uses[own.Name] > 1 {
			own.Name = fmt.Sprintf("%s-%d", own.Name, uses[own.Name])
		}
		if i < len(file.sinks) && file.sinks[i] != nil {
			var f flagSet
			own.declare(&f)
			f.text(&own.address, "to", "")
			f.text(&own.Name, "name", "")
			if err := file.apply(file.sinks[i], f.flags, f.set); err != nil {
				return nil, err
			}
		}
		if own.Processor, err = own.processor(log.With().Str("lane", own.Name).Logger(), live); err != nil {
			return nil, fmt.Errorf("--sink %s: %w", own.Name, err)
		}
		if own.ShedTo, err = own.openShedTo(shedFiles, live); err != nil {
			return nil, err
		}
		lanes = append(lanes, own.Lane)
	}
	return lanes, nil
}

func (s sinkSettings) processor(log zerolog.Logger, live bool) (_ sinks.Processor, err error) {
	switch kind, argument, _ := strings.Cut(s.address, ":"); {
	case s.address == "stdout":
		return filesink.New(os.Stdout), nil
	case s.address == "null":
		return discard, nil
	case kind == "file" && argument != "":
		return openFile(argument, live)
	case kind == "mean":
		sink, err := asUsage(mean.New(argument, os.Stdout))
		if err == nil {
			sink.OnMissingField(func(err error) { log.Error().Msg(err.Error()) })
		}
		return sink, err
	case isNATS(s.address) || isKafka(s.address):
		return s.brokerSink(log)
	case kind == "exec":
		s.exec.Log = log
		return asUsage(execsink.New(argument, s.exec))
	case strings.EqualFold(kind, "http") || strings.EqualFold(kind, "https"):
		if s.http.Header, err = parseHeaders(s.headers); err != nil {
			return nil, err
		}
		if s.http.TLS, err = s.client.tls(); err != nil {
			return nil, err
		}
		return asUsage(httpsink.New(s.address, s.http))
	}
	return nil, usagef("unknown kind of sink; use %s", sinkForms)
}

func openFile(path string, live bool) (sinks.Processor, error) {
	if live {
		return filesink.Open(path)
	}
	_, err := os.Stat(filepath.Dir(path))
	return discard, err
}

// openShedTo gives each lane a file of its own, since one's shed records must not be sent again to another.
func (s sinkSettings) openShedTo(uses map[string]int, live bool) (sinks.Processor, error) {
	path, isFile := strings.CutPrefix(s.shedTo, "file:")
	switch {
	case s.shedTo == "":
		return nil, nil
	case !isFile || path == "":
		return nil, usagef("--shed-to takes file:PATH")
	case s.shedTo == s.address:
		return nil, usagef("--shed-to names the sink's own file")
	}
	if uses[path]++; uses[path] > 1 {
		path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, filepath.Ext(path)), uses[path], filepath.Ext(path))
	}
	return openFile(path, live)
}

// laneName leaves out what can hold secrets: a command's arguments, and a URL's credentials, path and query.
func laneName(address string) string {
	if command, ok := strings.CutPrefix(address, "exec:"); ok {
		program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
		program, _, _ = strings.Cut(program, "=")
		return "exec:" + program
	}
	if strings.HasPrefix(address, "file:") || strings.HasPrefix(address, "mean:") {
		return address
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return withoutSecrets(address)
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return nil, usagef("a header has no colon; write it as 'Name: value'")
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}
