package skyline

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"
)

// runSites lets each site close a step at each second up to last, and gives the merger's state.
func runSites(t *testing.T, m *Merger, first, last time.Duration, sites ...*Processor) State {
	for now := first * time.Second; now <= last*time.Second; now += time.Second {
		for _, site := range sites {
			feed(t, site, now, `{"id":1,"x":1}`)
			deliver(t, site, m, now)
		}
	}
	return m.Current()
}

func siteOf(t *testing.T, name string) *Processor {
	return processorOf(t, Options{Spec: specOf(t, "x min", 10*time.Second), Site: name})
}

func TestExpectedAndRetiredSites(t *testing.T) {
	east, west := siteOf(t, "east"), siteOf(t, "west")
	m := mergerOf(t, east.spec, 0)
	m.Expect("west", "east", "north")
	want := func(state State, text string) {
		t.Helper()
		if got := fmt.Sprint(state.Exact, state.Sites); got != text {
			t.Errorf("at %v: %s, want %s", state.End, got, text)
		}
	}
	want(runSites(t, m, 0, 20, east, west), "false [east west]")
	if m.Retire(20*time.Second, "north") != nil || !errors.Is(m.Retire(20*time.Second, "west"), ErrLive) || !errors.Is(m.Retire(0, "south"), ErrNoSite) {
		t.Error("only a known site that is not live can be retired")
	}
	want(runSites(t, m, 21, 21, east, west), "true [east west]")
	want(runSites(t, m, 22, 27, east), "false [east west]")
	if err := m.Retire(27*time.Second, "west"); err != nil {
		t.Fatal(err)
	}
	want(runSites(t, m, 28, 28, east), "false [east]")
	want(runSites(t, m, 29, 32, east), "true [east]")
}

func TestARestartThatNoCoordinatorSawIsDoubtedForAWindow(t *testing.T) {
	for _, findsItAway := range []bool{true, false} {
		sites := []*Processor{siteOf(t, "east")}
		if findsItAway {
			for range attemptsAtStart {
				_, _ = sites[0].Flush(t.Context(), func(context.Context, []byte) ([]byte, error) { return nil, errors.New("refused") })
			}
			if link := sites[0].Stats().Link; link.Connected || link.LastError != "refused" {
				t.Errorf("the link is %+v", link)
			}
		} else { // another site shows that the coordinator has restarted
			sites = append(sites, siteOf(t, "west"))
			runSites(t, mergerOf(t, sites[0].spec, 0), 0, 19, sites[1])
		}
		m := mergerOf(t, sites[0].spec, 20*time.Second)
		if runSites(t, m, 20, 29, sites...).Exact || !runSites(t, m, 30, 32, sites...).Exact || !sites[0].Stats().Link.Connected {
			t.Errorf("finds it away: %t; %+v", findsItAway, m.Sites(0))
		}
	}
}

func TestASiteThatIsRetiredUnheardIsDoubtedForTheFirstWindow(t *testing.T) {
	east := siteOf(t, "east")
	m := mergerOf(t, east.spec, 0)
	m.Expect("east", "west")
	if err := m.Retire(0, "west"); err != nil || runSites(t, m, 0, 9, east).Exact || !runSites(t, m, 10, 16, east).Exact {
		t.Errorf("error %v, and the state %+v", err, m.Current())
	}
}

func TestPointsExpireWhenAllSitesHaveStopped(t *testing.T) {
	east := siteOf(t, "east")
	m := mergerOf(t, east.spec, 0)
	runSites(t, m, 0, 20, east)
	_ = east.Close()
	deliver(t, east, m, 21*time.Second)
	recordsAt := func(now time.Duration) int {
		m.Tick(now)
		return len(m.Current().Records)
	}
	if stopped, later, past := recordsAt(21*time.Second), recordsAt(28*time.Second), recordsAt(33*time.Second); later == 0 || later >= stopped || past > 0 {
		t.Errorf("there are %d records, then %d, and %d after the window", stopped, later, past)
	}
}

func TestABacklogDoesNotShortenThatDoubt(t *testing.T) {
	east := siteOf(t, "east")
	for now := range time.Duration(50) {
		feed(t, east, now*time.Second, `{"id":1,"x":1}`)
	}
	m := mergerOf(t, east.spec, 50*time.Second)
	m.Expect("east", "west")
	if err := m.Retire(50*time.Second, "west"); err != nil || runSites(t, m, 50, 57, east).Exact || !runSites(t, m, 58, 66, east).Exact {
		t.Errorf("error %v, and the state %+v", err, m.Current())
	}
}
