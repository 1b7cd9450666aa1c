package archive_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/archive"
)

func Example() {
	dir, _ := os.MkdirTemp("", "archive")
	defer os.RemoveAll(dir)
	writer, err := archive.NewWriter(archive.Config{Dir: dir, TimeField: "at"})
	if err != nil {
		log.Panic(err)
	}
	defer writer.Close()
	lines := `{"at":"2024-01-31T09:30:00Z"}` + "\n" + `{"at":"2024-01-31T10:30:00Z"}` + "\n"
	if err := writer.Process(context.Background(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines), Count: 2}}}); err != nil {
		log.Panic(err)
	}
	paths, timeField, _ := archive.Files(dir, "", time.Date(2024, 1, 31, 10, 15, 0, 0, time.UTC), time.Time{})
	fmt.Println(len(paths), filepath.Base(paths[0]), timeField)
	// Output: 1 2024-01-31T10.ndjson.zst at
}
