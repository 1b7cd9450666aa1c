package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const answerTimeout = 5 * time.Second

// serverClient reads from a running gateway or coordinator.
type serverClient struct {
	address, tokenFile string
	secure             clientSettings

	base  *url.URL
	token string
	http  http.Client
}

func (s *serverClient) declare(f *flagSet, usage string) {
	f.text(&s.address, "server", usage)
	f.path(&s.tokenFile, "token-file", "show the server the first token in `FILE`")
	s.secure.declareTLS(f, "the server")
}

func (s *serverClient) open() (err error) {
	if !strings.Contains(s.address, "://") {
		s.address = "http://" + s.address
	}
	if s.base, err = url.Parse(s.address); err != nil || s.base.Host == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return usagef("--server takes a URL such as http://%s", defaultHTTPAddr)
	}
	if s.token, err = readToken(s.tokenFile); err != nil {
		return usagef("--token-file: %v", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, s.http.Transport = answerTimeout, transport
	transport.TLSClientConfig, err = s.secure.tls()
	return err
}

// request is a POST if it has a body. An answer other than 2xx is an error in the server's own words; 400 is one of usage.
func (s *serverClient) request(ctx context.Context, path string, query url.Values, body []byte) (*http.Response, error) {
	target, method := s.base.JoinPath(path), http.MethodGet
	if target.RawQuery = query.Encode(); body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/event-stream, application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w; check that it runs, and the address in --server", hostOnly(s.address), errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough
	cause := gjson.GetBytes(text, "error").Str
	switch response.StatusCode {
	case http.StatusBadRequest:
		return nil, usagef("%s", cmp.Or(cause, response.Status))
	case http.StatusUnauthorized:
		cause = "give a token that it knows with --token-file"
	}
	return nil, fmt.Errorf("%s answered %s: %s", hostOnly(s.address), response.Status, cmp.Or(cause, "is that a Tidegate?"))
}

// readEvents passes on each server-sent event, whose data ends in a newline, and calls idle before it waits for more.
// It ends without an error when ctx does, or when take returns errStopped.
func readEvents(ctx context.Context, body io.Reader, take func(name string, data []byte) error, idle func() error) error {
	lines, name := bufio.NewReaderSize(body, 64<<10), ""
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil && ctx.Err() == nil {
			return errors.Join(idle(), errors.New("the server has stopped, or the connection was cut"))
		}
		if rest, ok := bytes.CutPrefix(line, []byte("event: ")); ok {
			name = string(bytes.TrimSpace(rest))
		} else if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && err == nil {
			err, name = take(name, data), ""
		}
		if ctx.Err() != nil || errors.Is(err, errStopped) {
			return idle()
		}
		if err == nil && lines.Buffered() == 0 {
			err = idle()
		}
		if err != nil {
			return err
		}
	}
}
