package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchiveFolderIsMadeOnlyAtTheStart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "archive")
	succeed(t, "", "check", "--archive", dir)
	if _, err := os.Stat(dir); err == nil {
		t.Error("check made the folder")
	}
	serve(t, "--archive", dir).stop(t)
	if _, message, _ := run(t, "", "check", "--archive", dir, "--time", "at"); !strings.Contains(message, `("_time"), not by the field "at"`) {
		t.Errorf("another time field: %s", message)
	}
}
