package scan

import (
	"os"
	"syscall"
	"testing"
)

// The fast paths load without bounds checks, so each input is put right next to
// a page that faults when read.
func TestNoLoadLeavesTheInput(t *testing.T) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 3*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Munmap(memory); err != nil {
			t.Error(err)
		}
	})
	open := memory[page : 2*page]
	if err := syscall.Mprotect(open, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		for size := range len(sample) + 1 {
			for _, p := range [][]byte{open[:size], open[page-size:]} {
				copy(p, sample)
				checkAgainstStandardLibrary(t, p)
			}
		}
	}
}
