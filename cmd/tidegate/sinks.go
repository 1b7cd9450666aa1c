package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/filesink"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/mean"
)

const sinkForms = "stdout, null, mean:FIELD, file:PATH or an http(s):// URL"

type sinkSettings struct {
	specs, headers []string
}

func (s *sinkSettings) open() (lanes []gateway.Lane, err error) {
	uses := map[string]int{}
	for _, spec := range s.specs {
		lane := gateway.Lane{Name: laneName(spec)}
		if uses[lane.Name]++; uses[lane.Name] > 1 {
			lane.Name = fmt.Sprintf("%s-%d", lane.Name, uses[lane.Name])
		}
		if lane.Processor, err = s.processor(spec); err != nil {
			return nil, fmt.Errorf("--sink %s: %w", lane.Name, err)
		}
		lanes = append(lanes, lane)
	}
	return lanes, nil
}

func (s *sinkSettings) processor(spec string) (sinks.Processor, error) {
	switch kind, argument, _ := strings.Cut(spec, ":"); {
	case spec == "stdout":
		return filesink.New(os.Stdout), nil
	case spec == "null":
		return sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil }), nil
	case kind == "file" && argument != "":
		return filesink.Open(argument)
	case kind == "mean":
		return asUsage(mean.New(argument, os.Stdout))
	case strings.EqualFold(kind, "http") || strings.EqualFold(kind, "https"):
		header, err := parseHeaders(s.headers)
		if err != nil {
			return nil, err
		}
		return asUsage(httpsink.New(spec, httpsink.Options{Header: header}))
	}
	return nil, usagef("unknown kind of sink; use %s", sinkForms)
}

func asUsage[T any](value T, err error) (T, error) {
	if err != nil {
		err = usageError{err}
	}
	return value, err
}

// laneName leaves out the parts of a URL that can hold secrets: credentials, path and query.
func laneName(spec string) string {
	if !strings.Contains(spec, "://") {
		return spec
	}
	if u, err := url.Parse(spec); err == nil {
		return u.Scheme + "://" + u.Host
	}
	return withoutSecrets(spec)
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
