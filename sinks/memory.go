package sinks

// Memory is a processor's part of the gateway's memory cap.
type Memory interface {
	Reserve(bytes int) bool
	Release(bytes int)
}

// MemoryUser is a processor whose state can grow. The lane calls UseMemory once, before anything else.
type MemoryUser interface {
	UseMemory(memory Memory)
}
