package scan

import (
	"os"
	"strings"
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
	lines := strings.Repeat(`{"sixteen_bytes":-1234567890123456.1234567890123456789,"s":"`+strings.Repeat("x", 70)+`","w":false}`+"\n", 9)
	for size := range len(lines) {
		p := open[page-size:]
		copy(p, lines)
		if length, _ := Lines(p, 9, page); length != strings.LastIndexByte(lines[:size], '\n')+1 {
			t.Fatalf("%d of %d bytes are lines", length, size)
		}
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
