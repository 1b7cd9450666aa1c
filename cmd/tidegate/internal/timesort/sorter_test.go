package timesort

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func TestTheSortIsStableAtAnyMemory(t *testing.T) {
	for _, memoryBytes := range []int{20_000, 1 << 30} {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		s, err := New("t", "", memoryBytes)
		if err != nil {
			t.Fatal(err)
		}
		var bySecond [50]string
		random := rand.New(rand.NewPCG(1, 0))
		for id := range 5000 {
			second := random.IntN(len(bySecond))
			line := fmt.Sprintf(`{"t":%d,"id":%d}`+"\n", second, id)
			bySecond[second] += line
			if err := s.Add([]byte(line)); err != nil {
				t.Fatal(err)
			}
		}
		var got strings.Builder
		total := 0
		err = s.Drain(func(lines []byte, count int) error {
			total += count
			_, err := got.Write(lines)
			return err
		})
		left, _ := os.ReadDir(temporary)
		if err != nil || total != 5000 || got.String() != strings.Join(bySecond[:], "") || len(left) > 0 {
			t.Errorf("in %d bytes: %d records, %d files left, %v", memoryBytes, total, len(left), err)
		}
	}
}
