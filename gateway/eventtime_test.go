package gateway

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/source"
)

// counting runs a count for each second of the field t. counted adds up its rows so far.
func counting(t *testing.T, config Config) (g *Gateway, counted func() int) {
	t.Helper()
	rows := new(recorder)
	config.TimeField, config.Queries.Initial = "t", []Query{{Name: "n", SQL: "SELECT count(*) AS n FROM events [RANGE 1s]", Sinks: lanesOf(rows)}}
	return start(t, config), func() (sum int) {
		for _, match := range regexp.MustCompile(`"n":(\d+)`).FindAllStringSubmatch(rows.String(), -1) {
			var n int
			_, _ = fmt.Sscan(match[1], &n)
			sum += n
		}
		return sum
	}
}

func dated(host string, age time.Duration) string {
	return fmt.Sprintf(`{"host":%q,"t":%.3f}`+"\n", host, float64(time.Now().Add(-age).UnixMilli())/1000)
}

func watermarkOf(g *Gateway) string {
	for _, lane := range g.Stats().Lanes {
		if lane.Watermark != nil {
			return fmt.Sprintf("%v behind, held by %s", time.Since(time.UnixMilli(int64(lane.Watermark.Seconds*1000))).Round(time.Second), lane.Watermark.HeldBy)
		}
	}
	return ""
}

func TestRecordsInGoodOrderAreAllCounted(t *testing.T) {
	for name, each := range map[string]func(second int) string{
		"a record from the future": func(second int) string {
			if second == 2 {
				return dated("a", -50*time.Second) + dated("a", 0)
			}
			return dated("a", 0)
		},
		"a sender that flushes seldom": func(second int) (lines string) {
			for age := 7; second%8 == 0 && age >= 0; age-- {
				lines += dated("a", time.Duration(age)*time.Second)
			}
			return lines
		},
		"a host that lags": func(int) string { return dated("a", 0) + dated("b", 30*time.Second) },
	} {
		synctest.Test(t, func(t *testing.T) {
			g, counted := counting(t, Config{TimeBy: "host"})
			sent := 0
			for second := range 25 {
				if lines := each(second); lines != "" {
					ingest(t, g, lines)
					sent += strings.Count(lines, "\n")
				}
				time.Sleep(time.Second)
			}
			if time.Sleep(time.Minute); counted() != sent {
				t.Errorf("%s: %d of %d", name, counted(), sent)
			}
		})
	}
}

func TestASilentSourceHoldsWindowsOnlyUntilItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := new(recorder)
		g, counted := counting(t, Config{TimeBy: "host", Idle: 5 * time.Second, LateTo: late})
		ingest(t, g, dated("slow", 0))
		for second := range 8 {
			ingest(t, g, dated("fast", 0))
			if time.Sleep(time.Second); second == 3 && (counted() > 0 || watermarkOf(g) != `4s behind, held by the key "slow"`) {
				t.Errorf("%d counted, %s", counted(), watermarkOf(g))
			}
		}
		record := dated("slow", 7*time.Second)
		ingest(t, g, record)
		if time.Sleep(time.Minute); counted() != 9 {
			t.Errorf("%d counted", counted())
		}
		wantParts(t, late.String(), strings.TrimSpace(record), "--lateness 6s")
	})
}

// twoPartitions has a backlog in each, and is slow to come to the second.
type twoPartitions struct {
	script
	read atomic.Int32
}

func (s *twoPartitions) Backlog() uint64         { return 0 }
func (s *twoPartitions) Unread() ([]int32, bool) { return []int32{0, 1}[s.read.Load():], true }

func (s *twoPartitions) Run(ctx context.Context, intake source.Intake) {
	var partitions [2][]source.Message
	for i := range 200 {
		age := time.Duration(200-i) * time.Second
		partitions[i%2] = append(partitions[i%2], source.Message{Data: []byte(dated("a", age)), Time: time.Now().Add(-age), Partition: int32(i % 2)})
	}
	for _, messages := range partitions {
		time.Sleep(time.Minute)
		_ = intake.Take(ctx, messages, func(int, int) {})
		s.read.Add(1)
	}
}

func TestWindowsWaitForABrokersBacklog(t *testing.T) {
	for _, timeBy := range []string{"", "host"} {
		synctest.Test(t, func(t *testing.T) {
			g, counted := counting(t, Config{TimeBy: timeBy, Overflow: OverflowReject, Sources: []NamedSource{{Name: "topic", Source: new(twoPartitions)}}})
			if time.Sleep(90 * time.Second); !strings.HasSuffix(watermarkOf(g), "topic, partition 1") {
				t.Error(watermarkOf(g))
			}
			if time.Sleep(2 * time.Minute); counted() != 200 {
				t.Errorf("by %q, %d of 200", timeBy, counted())
			}
		})
	}
}
