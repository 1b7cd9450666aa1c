package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/execsink"
	"github.com/tidegate/tidegate/sinks/filesink"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/mean"
)

// sinkKind is one scheme of --sink.
type sinkKind struct {
	schemes []string
	form    string // for help and errors. With no colon, the scheme is the whole address.
	// name is the lane's name for an address. It must leave out what can hold secrets.
	name func(address string) string
	// build checks the settings. It connects to nothing and creates nothing: a Start method of the processor may.
	build func(s sinkRequest) (sinks.Processor, error)
}

var sinkKinds = []sinkKind{
	{[]string{"stdout"}, "stdout", wholeAddress, func(sinkRequest) (sinks.Processor, error) { return filesink.New(standardOutput()), nil }},
	{[]string{"null"}, "null", wholeAddress, func(sinkRequest) (sinks.Processor, error) { return discard, nil }},
	{[]string{"mean"}, "mean:FIELD", wholeAddress, meanSink},
	{[]string{"file"}, "file:PATH", wholeAddress, newFileSink},
	{[]string{"exec"}, "exec:COMMAND", programOnly, execSink},
	{[]string{"http", "https"}, "http(s)://…", hostOnly, httpSink},
	{natsSchemes, "nats://…", hostOnly, natsSink},
	{kafkaSchemes, "kafka://…", hostOnly, kafkaSink},
	{clickHouseSchemes, "clickhouse://…", hostOnly, clickHouseSink},
	{postgresSchemes, "postgres://…", hostOnly, postgresSink},
	{openSearchSchemes, "opensearch://…", hostOnly, openSearchSink},
}

// sinkRequest is what a sink is built from.
type sinkRequest struct {
	sinkSettings
	argument string // what follows the scheme's colon
	log      zerolog.Logger
	gateway  *gateway.Config
}

var discard = sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })

func sinkForms() string {
	var forms []string
	for _, kind := range sinkKinds {
		forms = append(forms, kind.form)
	}
	return strings.Join(forms, ", ")
}

func hasScheme(address string, schemes []string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	return slices.Contains(schemes, strings.ToLower(scheme))
}

func kindOf(address string) (_ sinkKind, ok bool) {
	_, argument, _ := strings.Cut(address, ":")
	for _, kind := range sinkKinds {
		if hasScheme(address, kind.schemes) && strings.Contains(kind.form, ":") == (argument != "") {
			return kind, true
		}
	}
	return sinkKind{}, false
}

func (s sinkSettings) processor(config *gateway.Config) (sinks.Processor, error) {
	kind, ok := kindOf(s.address)
	if !ok {
		return nil, usagef("unknown kind of sink; use one of %s", sinkForms())
	}
	_, argument, _ := strings.Cut(s.address, ":")
	return kind.build(sinkRequest{s, argument, config.Log.With().Str("lane", s.Name).Logger(), config})
}

func laneName(address string) string {
	if kind, ok := kindOf(address); ok {
		return kind.name(address)
	}
	return hostOnly(address)
}

func wholeAddress(address string) string { return address }

func programOnly(address string) string {
	scheme, command, _ := strings.Cut(address, ":")
	program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
	program, _, _ = strings.Cut(program, "=")
	return scheme + ":" + program
}

// datePart stands in an index's name, and is no escape.
var datePart = regexp.MustCompile(`%[YmH]|%d\b`)

func hostOnly(address string) string {
	if u, err := url.Parse(datePart.ReplaceAllString(address, "")); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return withoutSecrets(address)
}

func meanSink(s sinkRequest) (sinks.Processor, error) {
	sink, err := asUsage(mean.New(s.argument, standardOutput()))
	if err == nil {
		sink.OnMissingField(func(err error) { s.log.Error().Msg(err.Error()) })
	}
	return sink, err
}

func execSink(s sinkRequest) (sinks.Processor, error) {
	s.exec.Log = s.log
	if s.workers > 1 {
		return asUsage(execsink.NewCopies(s.argument, s.exec, s.workers, s.keyField))
	}
	return asUsage(execsink.New(s.argument, s.exec))
}

func httpSink(s sinkRequest) (sinks.Processor, error) {
	options, err := s.httpOptions()
	if err != nil {
		return nil, err
	}
	return asUsage(httpsink.New(s.address, options))
}

func (s sinkRequest) httpOptions() (options httpsink.Options, err error) {
	options = s.http
	from := gateway.DefaultStream
	if len(s.From) > 0 {
		from = s.From[0]
	}
	if stream, err := streamNamed(s.gateway, from); err == nil { // the gateway reports one that is unknown
		options.TimeField = stream.TimeField
	}
	if options.Header, err = parseHeaders(s.headers); err == nil {
		options.TLS, err = s.client.tls()
	}
	return options, err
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

// fileSink opens its file at Start.
type fileSink struct {
	*filesink.Sink
	path  string
	syncs bool // before a journal lets the records go
}

func newFileSink(s sinkRequest) (sinks.Processor, error) {
	path, err := parsePath(s.argument)
	if err != nil {
		return nil, usageError{err}
	}
	_, err = os.Stat(filepath.Dir(path))
	return &fileSink{path: path, syncs: s.gateway.DataDir != ""}, err
}

func (f *fileSink) Start() (err error) {
	if f.Sink, err = filesink.Open(f.path); err == nil {
		f.Syncs = f.syncs
	}
	return err
}
