package execsink

import (
	"slices"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for command, want := range map[string][]string{
		` a  'b | c' "" d\ e`:  {"a", "b | c", "", "d e"},
		`a "\"\n" '\' $HOME *`: {"a", `"\n`, `\`, "$HOME", "*"},
	} {
		if got, err := splitWords(command, true); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", command, got, err)
		}
	}
	for command, want := range map[string]string{
		"a s3cret | b": "sh -c", "a >s3cret": "sh -c", "a && s3cret": "sh -c", "a 's3cret": "unclosed", " ": "no program",
		"KEY=s3cret a": "env", "no-such-job s3cret": "no-such-job", "'no-such-job s3cret'": "quote each word",
	} {
		if _, err := New(command, Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

func TestWindowsPathsKeepBackslashes(t *testing.T) {
	if got, err := splitWords(`C:\job.exe "D:\my files\"`, false); err != nil || !slices.Equal(got, []string{`C:\job.exe`, `D:\my files\`}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`a 'b' \ "c" |`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = splitWords(text, true)
		got, err := splitWords("job '"+strings.ReplaceAll(text, "'", `'\''`)+"'", true)
		if err != nil || !slices.Equal(got, []string{"job", text}) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
