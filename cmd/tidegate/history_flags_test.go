package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/gateway"
)

func TestArchiveFolderIsMadeOnlyWhenLive(t *testing.T) {
	s := historySettings{archiveDir: filepath.Join(t.TempDir(), "archive")}
	for _, live := range []bool{false, true} {
		var config gateway.Config
		if err := s.apply(&config, nil, live); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(s.archiveDir); (err == nil) != live || (config.Lanes[0].Archive != nil) != live {
			t.Errorf("live %v: folder %v, lanes %+v", live, err, config.Lanes)
		}
	}
	if err := s.apply(&gateway.Config{TimeField: "at"}, nil, false); err == nil || !strings.Contains(err.Error(), `("_time"), not by the field "at"`) {
		t.Errorf("another time field: %v", err)
	}
}
