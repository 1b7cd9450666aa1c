package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func firstColumn(text string) string {
	var words []string
	for line := range strings.Lines(text) {
		word, _, _ := strings.Cut(strings.TrimSpace(line), "\t")
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestSuggestionsRunNoCommand(t *testing.T) {
	t.Setenv("TIDEGATE_CONFIG", "no-such-file.yaml")
	for line, want := range map[string]string{
		"s":                       "serve status skyline",
		"--":                      "--version --help",
		"loadgen s":               "send sweep sites scale",
		"completion ":             "bash zsh fish powershell",
		"completion bash ":        "--help",
		"serve --dry-run --ring-": "--ring-window --ring-step",
		"serve --help --dead":     "--deadline",
		"query --cs":              "--csv",
		"query ":                  "",
		"nonsense ":               "",
		"check --config ":         "",
		"check --sink --dead":     "",
		"check -- ":               "",
		"check -- --dead":         "",
	} {
		words := strings.Split(line, " ")
		last := len(words) - 1
		stdout, stderr, code := run(t, "", append([]string{"completion", "suggest", ":" + words[last]}, words[:last]...)...)
		if got := firstColumn(stdout); got != want || stderr != "" || code != 0 {
			t.Errorf("tidegate %s<Tab>: got %q, want %q; exit code %d, message %q", line, got, want, code, stderr)
		}
	}
}

func TestShellsCompleteAFlag(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
	for shell, script := range map[string]string{
		"bash": `source <(tidegate completion bash); COMP_WORDS=(tidegate loadgen sweep --dead) COMP_CWORD=3
			complete -p tidegate >/dev/null && _tidegate tidegate && echo "${COMPREPLY[@]}"`,
		// zsh completes only on a terminal, so its two helpers are stood in for.
		"zsh": `compdef() { completer=$1 }; _describe() { print -- ${${(P)2}%%:*} }; source <(tidegate completion zsh)
			words=(tidegate loadgen sweep --dead) CURRENT=4 PREFIX=--dead; $completer`,
		"fish": `tidegate completion fish | source; complete -C 'tidegate loadgen sweep --dead'`,
		"pwsh": `tidegate completion powershell | Out-String | Invoke-Expression
			(TabExpansion2 'tidegate loadgen sweep --dead').CompletionMatches.CompletionText`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skipf("%s is not installed", shell)
			}
			out, err := exec.CommandContext(t.Context(), shell, "-c", script).CombinedOutput()
			if err != nil || firstColumn(string(out)) != "--deadlines" {
				t.Errorf("got %q, error %v", out, err)
			}
		})
	}
}
