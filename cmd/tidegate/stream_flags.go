package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/decode"
)

// streamSettings are the settings that each stream can have for itself in a --config file.
type streamSettings struct{ gateway.Stream }

func (s *streamSettings) declareOwn(f *flagSet) {
	f.text(&s.Name, "name", "")
	declareFormat(f, &s.Format, &s.NoHeader, "")
	declareTime(f, &s.TimeField, &s.TimeUnit, &s.Lateness)
	declareOrder(f, &s.TimeBy, &s.Idle)
}

// readStreams gives each stream the gateway's settings, and then its own.
func (s *serveSettings) readStreams(file *configFile, given description) error {
	common := gateway.Stream{
		Name: gateway.DefaultStream, Format: s.Format, NoHeader: s.NoHeader,
		TimeField: s.skyline.TimeField, TimeUnit: s.skyline.TimeUnit, Lateness: s.skyline.Lateness, TimeBy: s.skyline.TimeBy, Idle: s.skyline.Idle,
	}
	s.streams = []streamSettings{{common}}
	for i, name := range s.names {
		own := streamSettings{common}
		own.Name, own.Lateness = name, 0 // so that the file may say 0
		var f flagSet
		own.declareOwn(&f)
		own.Lateness = common.Lateness
		keys, err := file.applyItem("stream", i, &f)
		if err != nil {
			return err
		}
		given.add("stream "+name, &f, keys)
		if name == gateway.DefaultStream {
			s.streams[0] = own
		} else {
			s.streams = append(s.streams, own)
		}
	}
	return nil
}

// declareResultsStream gives one that --stream has not declared the settings of events.
func (s *serveSettings) declareResultsStream(name string) {
	if name != "" && !slices.ContainsFunc(s.streams, func(own streamSettings) bool { return own.Name == name }) {
		own := s.streams[0]
		own.Name = name
		s.streams = append(s.streams, own)
	}
}

func (s *serveSettings) addStreams(config *gateway.Config) (err error) {
	for _, own := range s.streams {
		stream := own.Stream
		if stream.Format, err = decode.ParseFormat(string(stream.Format)); err != nil {
			return usagef("--format: %v", err)
		}
		if stream.TimeBy != "" && !slices.ContainsFunc(s.streams, func(s streamSettings) bool { return s.TimeField != "" }) {
			return usagef("--time-by needs --time")
		}
		if stream.Archive, err = s.history.archive(stream, len(s.streams)); err != nil {
			return err
		}
		config.Streams = append(config.Streams, stream)
	}
	listeners := s.listeners
	if len(listeners) == 0 {
		listeners = []string{defaultTCPAddr}
	}
	for i := slices.Index(listeners, "off"); i >= 0; i = slices.Index(listeners, "off") { // it undoes those before it
		listeners = listeners[i+1:]
	}
	overTCP := len(listeners)
	listeners = slices.Concat(listeners, slices.DeleteFunc(slices.Clone(s.datagrams), func(addr string) bool { return addr == "off" }))
	for i, listener := range listeners {
		name, addr, named := strings.Cut(listener, "=")
		if !named {
			name, addr = gateway.DefaultStream, listener
		}
		stream, err := streamNamed(config, name)
		switch {
		case err != nil:
			return usagef("the listener %s: %v", listener, err)
		case i < overTCP:
			stream.TCPAddrs = append(stream.TCPAddrs, addr)
		default:
			stream.UDPAddrs = append(stream.UDPAddrs, addr)
		}
		if slices.Contains(s.anonymous, addr) || slices.Contains(s.anonymous, listener) {
			stream.AnonymousAddrs = append(stream.AnonymousAddrs, addr)
		}
	}
	for _, addr := range s.anonymous {
		if !slices.ContainsFunc(listeners, func(listener string) bool { return strings.HasSuffix("="+listener, "="+addr) }) {
			return usagef("--allow-anonymous %s names no --tcp or --udp listener; there are %q", addr, listeners)
		}
	}
	if config.HTTPAddr == "" && len(listeners) == 0 && len(s.sources) == 0 {
		return usagef("--http and --tcp are both off and there is no --udp or --source, so no record could come in")
	}
	return nil
}

func streamNamed(config *gateway.Config, name string) (*gateway.Stream, error) {
	var names []string
	for i, stream := range config.Streams {
		if stream.Name == name {
			return &config.Streams[i], nil
		}
		names = append(names, stream.Name)
	}
	return nil, fmt.Errorf("there is no stream %q; declare it with --stream, or use %s", name, strings.Join(names, ", "))
}

// cutStream takes ?stream=NAME off a source's URL, and leaves its other parameters as they are.
func cutStream(address string) (rest, stream string) {
	at := strings.LastIndexByte(address, '?')
	if at < 0 {
		return address, ""
	}
	others := slices.DeleteFunc(strings.Split(address[at+1:], "&"), func(parameter string) bool {
		name, found := strings.CutPrefix(parameter, "stream=")
		if found {
			stream = name
		}
		return found
	})
	return strings.TrimSuffix(address[:at+1]+strings.Join(others, "&"), "?"), stream
}
