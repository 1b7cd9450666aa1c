//go:build unix

package main

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// withFreePorts gives each loopback address in script a free port.
func withFreePorts(t *testing.T, script string) string {
	swapped := map[string]string{}
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(script, func(address string) string {
		if swapped[address] == "" {
			swapped[address] = "127.0.0.1:" + freePort(t)
		}
		return swapped[address]
	})
}

// walkThrough runs a walk-through's shell blocks in one shell, in an empty folder, and gives what they printed.
func walkThrough(t *testing.T, name string) (page, printed string) {
	page = readDoc(t, "getting-started/"+name)
	return page, runShellBlocks(t, page)
}

func runShellBlocks(t *testing.T, page string) (printed string) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	script := withFreePorts(t, strings.Join(captures("(?s)```sh\n(.*?)```", page), ""))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), "no_proxy=127.0.0.1,localhost", "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.WaitDelay = 5 * time.Second // a process that the page leaves running holds the output open, and fails the test
	out, err := shell.CombinedOutput()
	if err != nil {
		if shell.Process != nil {
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		}
		logs, _ := filepath.Glob(filepath.Join(shell.Dir, "*.log"))
		for _, path := range logs {
			text, _ := os.ReadFile(path)
			t.Logf("%s:\n%s", filepath.Base(path), text)
		}
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
	return string(out)
}

// total adds up the numbers that end the lines which begin with pattern. There must be one.
func total(t *testing.T, printed, pattern string) (sum float64) {
	t.Helper()
	numbers := captures(`(?m)^`+pattern+` *(\d[\d.e+-]*)\}?$`, printed)
	if len(numbers) == 0 {
		t.Fatalf("no line has a number after %q", pattern)
	}
	for _, text := range numbers {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		sum += number
	}
	return sum
}

func TestWalkthroughSlowJob(t *testing.T) {
	_, printed := walkThrough(t, "slow-job.md")
	lane := func(metric string) float64 { return total(t, printed, "tidegate_lane_"+metric+`\S* `) }
	received, processed, shed := lane("received_total"), lane("processed_total"), lane("shed_total")
	if received != 1040 || received != processed+shed || processed == 0 || shed == 0 {
		t.Errorf("of 1040 records, %v were received, %v processed and %v shed", received, processed, shed)
	}
	if done := total(t, printed, ""); done != processed {
		t.Errorf("the job did %v records, and the ledger says %v", done, processed)
	}
	// How many errors get through depends on the machine, but their share is above the rest's on any.
	errorsProcessed, errorsShed := lane(`\S+level=error",outcome="processed`), lane(`\S+level=error",outcome="shed`)
	if errorsProcessed/(errorsProcessed+errorsShed) < 2*processed/received {
		t.Errorf("errors fared little better than the rest: %v were processed and %v shed", errorsProcessed, errorsShed)
	}
}

func TestWalkthroughErrorCounts(t *testing.T) {
	const sent, errorShare = 30_000, 0.25
	_, printed := walkThrough(t, "error-counts.md")
	stored, weighted := total(t, printed, ""), total(t, printed, `\{"errors":`)
	truth := errorShare * (sent - total(t, printed, `tidegate_lane_lost_weight_total\S* `))
	// A slower machine stores a smaller sample, so the tolerance is in standard errors.
	if tolerance := 5 * truth / math.Sqrt(stored); stored == 0 || math.Abs(weighted-truth) > tolerance {
		t.Errorf("the weighted count is %v, want %.0f ± %.0f", weighted, truth, tolerance)
	}
	if stored > weighted/2 {
		t.Errorf("%v stored errors stand for only %v, so the page shows no need for weights", stored, weighted)
	}
}

func TestWalkthroughThreeSites(t *testing.T) {
	page, printed := walkThrough(t, "three-sites.md")
	var merged struct{ Records []json.RawMessage }
	if err := json.Unmarshal([]byte(onlyCapture(t, `(?m)^(\{"end".*)`, printed)), &merged); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, record := range merged.Records {
		got = append(got, string(record))
	}
	slices.Sort(got)
	if want := strings.Fields(onlyCapture(t, "(?s)```json\n(.*?)```", page)); !slices.Equal(got, want) {
		t.Errorf("the skyline is %s, and the page says %s", got, want)
	}
	wantParts(t, printed, `{site="east"} 2`+"\n", `{site="north"} 2`+"\n", `{site="west"} 2`+"\n")
}

func TestTheFirstJobOfTheREADME(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	const elsewhere = "```sh\nset +e\nexport TIDEGATE_HTTP=127.0.0.1:7070 TIDEGATE_TCP=off TIDEGATE_STATUS_SERVER=127.0.0.1:7070 TIDEGATE_LOADGEN_SEND_TO=http://127.0.0.1:7070\n```"
	wantParts(t, runShellBlocks(t, elsewhere+readDoc(t, "../README.md")), "(exec:python3): the job does", "times the capacity")
}
