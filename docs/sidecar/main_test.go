package main

import (
	"runtime"
	"strings"
	"testing"
)

func TestLateJobGetsEveryRecord(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	gatewayPath, err := buildGateway(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(gatewayPath, &out); err != nil || !strings.HasSuffix(out.String(), "sent 200, received 200\n") {
		t.Fatalf("error %v after:\n%s", err, &out)
	}
}
