package lane

// HeldBytes is the memory of the lane's ring.
func (l *Lane) HeldBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.HeldBytes()
}

// FreeBytes is the part of that which holds no record.
func (l *Lane) FreeBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.SpareBytes() - l.dispatcher.HistoryBytes()
}

// HasRoom reports whether the lane is idle, or would hold no more than limitBytes of records with so many more.
func (l *Lane) HasRoom(bytes, limitBytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.Ledger().Pending == 0 || l.dispatcher.HeldBytes()-l.dispatcher.SpareBytes()+bytes <= limitBytes
}

// ReleaseSpare gives back free segments, or else history that no window needs.
func (l *Lane) ReleaseSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.ReleaseSpare() || l.yieldHistory(false)
}

// Relieve gives back memory at the cost of the window zone or the oldest records.
func (l *Lane) Relieve() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	relieved := l.yieldHistory(true) || l.dispatcher.Relieve(now)
	l.pump(now)
	return relieved
}
