package loadgen

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"
)

const (
	// Each mix of rivals lasts for between one and two of these.
	contentionPeriod = 5 * time.Second
	rivalMemoryBytes = 64 << 20
	rivalWriteBytes  = 16 << 20
)

// contend competes for the cores, memory and the disk of dir, in mixes that change at random, until ctx ends.
func contend(ctx context.Context, dir string, seed uint64) error {
	file, err := os.Create(filepath.Join(dir, "rival"))
	if err != nil {
		return err
	}
	defer file.Close()
	random, block := rand.New(rand.NewPCG(seed, 3)), make([]byte, rivalMemoryBytes)
	for ctx.Err() == nil && err == nil {
		mix, end := context.WithTimeout(ctx, contentionPeriod+time.Duration(random.Int64N(int64(contentionPeriod))))
		var rivals sync.WaitGroup
		repeat := func(work func()) {
			rivals.Go(func() {
				for mix.Err() == nil {
					work()
				}
			})
		}
		for range random.IntN(runtime.GOMAXPROCS(0) + 1) {
			repeat(func() {})
		}
		if random.IntN(3) == 0 {
			repeat(func() { copy(make([]byte, rivalMemoryBytes), block) })
		}
		if random.IntN(3) == 0 {
			repeat(func() {
				if _, err = file.WriteAt(block[:rivalWriteBytes], 0); err == nil {
					err = file.Sync()
				}
				if err != nil {
					end()
				}
			})
		}
		<-mix.Done()
		end()
		rivals.Wait()
	}
	return err
}
