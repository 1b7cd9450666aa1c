//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsMeanWhatTheySeemToOrAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, variable, want string }{
		{"token-file: missing", "TIDEGATE_TOKEN_FILE=", "open missing"},
		{"token-file: ${EMPTY}", "EMPTY=", "the path is empty"},
		{"token-file: ~/missing", "HOME=/home-of-test", "open /home-of-test/missing"},
		{"data-dir: null\noverflow: spool", "", "needs --data-dir"},
		{"data-dir: $HOME/data", "", "not expanded"},
		{"", "TIDEGATE_DATA_DIR=none", "is no path"},
		{"max-memory: 1,5GB", "", "1.5GB"},
		{"", "TIDEGATE_SINK=file:a,file:b", "seems to hold several"},
		{"priority: level=error,level=fatal", "", "seems to hold several"},
		{"", "TIDEGATE_DEAD_LINE=5s", `"nearest":"TIDEGATE_DEADLINE"`},
		{"source: kafka://ann:secret@broker.invalid:9092/t", "", "in the clear"},
		{"allow-anonymous: 127.0.0.1:1", "", "names no --tcp or --udp listener"},
		{"sink: 'exec:tee a,file:b'\ndata-dir: ~", "TIDEGATE_PORT_7070_TCP=x", ""},
	} {
		file := filepath.Join(t.TempDir(), "c.yaml")
		if err := os.WriteFile(file, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		cmd := exec.Command(program, "check", "--config", file)
		cmd.Env, cmd.Stderr = append(os.Environ(), strings.Fields(c.variable)...), &said
		if _ = cmd.Run(); !strings.Contains(said.String(), c.want) || c.want == "" && said.Len() > 0 {
			t.Errorf("%q with %s: %q, want %q", c.file, c.variable, &said, c.want)
		}
	}
}

func TestALabelHoldsNoEscapeCode(t *testing.T) {
	t.Parallel()
	s := serve(t, "--sink", "null", "--fair-by", "tenant")
	s.post(t, `{"tenant":"\u001b[2Ja"}`)
	eventually(t, "the key is shown as text", func() bool { return strings.Contains(s.metrics(t), `key="\\u001b[2Ja"`) })
}
