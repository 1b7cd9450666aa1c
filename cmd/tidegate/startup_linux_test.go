package main

import (
	"slices"
	"testing"
)

func TestOnlyTheProgramsUnwrittenPagesAreUnmapped(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7   /bin/tidegate
Anonymous:   0 kB
2000-3000 r--p 00001000 fe:00 7   /bin/tidegate
Anonymous:   4 kB
3000-4000 rw-p 00002000 fe:00 7   /bin/tidegate
Anonymous:   0 kB
5000-6000 r-xp 00000000 fe:00 9   /lib/libc.so.6
Anonymous:   0 kB
`
	if got, want := unwrittenMappings(smaps, "/bin/tidegate"), []mapping{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("unwrittenMappings = %x, want %x", got, want)
	}
}
