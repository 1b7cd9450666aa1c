package conns

// MaxFiles is how many handles a process may have open.
func MaxFiles() int { return 1 << 24 }
