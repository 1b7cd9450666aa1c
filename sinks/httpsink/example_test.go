package httpsink_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

func Example() {
	job := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(os.Stdout, r.Body)
	}))
	defer job.Close()

	sink, err := httpsink.New(job.URL, httpsink.Options{})
	if err != nil {
		panic(err)
	}
	batch := &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(`{"id":1}` + "\n"), Count: 1}}}
	fmt.Println(sink.Process(context.Background(), batch), sink.Close())
	// Output:
	// {"id":1}
	// <nil> <nil>
}
