package opensearch

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/sinks"
)

// indexFaults come with a 400 or a 429, but are no fault of the document and no overload. A block is how a full disk shows.
var indexFaults = []string{"cluster_block_exception", "index_closed_exception", "invalid_index_name_exception", "validation_exception"}

// readItems takes the result of each document from an answer of 200.
func (s *Sink) readItems(answer []byte, sent []int, failed sinks.Partial) error {
	count := 0
	for _, item := range gjson.GetBytes(answer, "items").ForEach {
		for action, result := range item.ForEach {
			if err := s.itemError(action.Str, result); err != nil && count < len(sent) {
				failed[sent[count]] = err
			}
			count++
		}
	}
	if count != len(sent) {
		return fmt.Errorf("%w: the answer has %d results for %d documents: check that the URL is that of OpenSearch", sinks.ErrNoAnswer, count, len(sent))
	}
	return nil
}

func (s *Sink) itemError(action string, result gjson.Result) error {
	status := int(result.Get("status").Int())
	if status/100 == 2 || status == http.StatusConflict && action == "create" { // that id has been stored before
		return nil
	}
	kind, reason := result.Get("error.type").Str, result.Get("error.reason").Str
	err := fmt.Errorf("the server answered %d, %.80s", status, kind)
	switch {
	case action == "index" && strings.Contains(reason, "op_type of create"):
		s.isDataStream.Store(true)
	case slices.Contains(indexFaults, kind), status == http.StatusNotFound, strings.Contains(reason, "pipeline with id"), strings.Contains(reason, "no write index"):
		err = fmt.Errorf("%w: %w", sinks.ErrUnavailable, err)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		err = fmt.Errorf("%w: %w", sinks.ErrBusy, err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		err = fmt.Errorf("%w: %w: check the user's rights", sinks.ErrDenied, err)
	case status == http.StatusBadRequest:
		err = fmt.Errorf("%w: %w", sinks.ErrRefused, err)
	}
	return &sinks.Quoted{Answer: fmt.Sprintf("%.1000s", reason), Err: err}
}
