package main

import "testing"

func TestInspectIsTheWayOutOfARefusedStart(t *testing.T) {
	t.Parallel()
	const down, records = "http://127.0.0.1:1", "{\"n\":1}\n{\"n\":2}\n"
	dir := t.TempDir()
	s := serve(t, "--data-dir", dir, "--overflow", "spool", "--deadline", "50ms", "--sink", down+"/billing")
	s.post(t, records)
	s.stop(t)

	_, refusal, code := run(t, "", "serve", "--http", "off", "--tcp", "127.0.0.1:0", "--data-dir", dir, "--sink", down+"/audit")
	if wantParts(t, refusal, "tidegate inspect"); code != exitUsage {
		t.Errorf("exit code %d", code)
	}
	listing, _, _ := run(t, "", "inspect", "--json", dir)
	wantParts(t, listing, `"name":"`+down+`"`, `"pending":2`)
	if exported, errors, _ := run(t, "", "inspect", "--export", down, dir); exported != records {
		t.Errorf("exported %q: %s", exported, errors)
	}
	run(t, "", "inspect", "--drop", down, dir)
	serve(t, "--data-dir", dir, "--sink", down+"/audit").stop(t)
}
