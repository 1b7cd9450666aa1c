// Package nexmark makes the events of the Nexmark benchmark, an online auction: people who join, auctions that they open, and bids.
//
// The same settings give the same events. Each has a time of its own, so that orders by time have no ties.
package nexmark

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Kind is what an event is. It names the event's stream.
type Kind string

// The kinds.
const (
	Person  Kind = "person"
	Auction Kind = "auction"
	Bid     Kind = "bid"
)

// MaxRate is the most events a second that still have a microsecond each.
const MaxRate = 1e6

const (
	// Of each round of events, the first is a person, the next few are auctions, and the rest are bids.
	roundEvents, roundAuctions = 50, 3
	firstID                    = 1000
	// Bids go to the newest auctions, and come from the newest people. A hot one stays so for hotSpan newer ones.
	openAuctions, activePeople, hotSpan = 100, 1000, 100
	longestAuction                      = 10 * time.Second
	firstCategory, categories           = 10, 5
	channels                            = 10_000
	sideRows                            = 10_000
)

var (
	places      = [][2]string{{"Phoenix", "AZ"}, {"Fresno", "CA"}, {"Boise", "ID"}, {"Salem", "OR"}, {"Tacoma", "WA"}, {"Casper", "WY"}}
	hotChannels = []string{"Apple", "Google", "Facebook", "Baidu"}
)

// Generator gives events in the order of their times.
type Generator struct {
	start  time.Time
	rate   float64
	random *rand.Rand
	text   []byte // that filler is cut from
	number int
}

// New returns a generator of rate events a second, at most MaxRate, from start on.
func New(seed uint64, start time.Time, rate float64) *Generator {
	g := &Generator{start: start.UTC().Truncate(time.Microsecond), rate: rate, random: rand.New(rand.NewPCG(seed, 0)), text: make([]byte, 1<<16)}
	for i := range g.text {
		g.text[i] = byte('a' + g.random.IntN(26))
	}
	return g
}

// Due is when the next event happens, counted from the start.
func (g *Generator) Due() time.Duration {
	return time.Duration(float64(g.number)*1e6/g.rate) * time.Microsecond
}

// Next appends an event and a newline to dst.
func (g *Generator) Next(dst []byte) (_ []byte, kind Kind) {
	const layout = "2006-01-02T15:04:05.000000Z"
	round, place, at := g.number/roundEvents, g.number%roundEvents, g.start.Add(g.Due())
	lastAuction := round*roundAuctions + min(place, roundAuctions) - 1
	switch g.number++; {
	case place == 0:
		home := places[g.random.IntN(len(places))]
		kind, dst = Person, fmt.Appendf(dst, `{"id":%d,"name":"user-%[1]d","email":"%s@example.com","credit_card":"0000 0000 %04d %04d","city":%q,"state":%q,`,
			firstID+round, g.filler(5, 9), g.random.IntN(1e4), g.random.IntN(1e4), home[0], home[1])
	case place <= roundAuctions:
		open := min(time.Duration(2*openAuctions*roundEvents/roundAuctions/g.rate*float64(time.Second)), longestAuction)
		initial := g.price()
		kind, dst = Auction, fmt.Appendf(dst, `{"id":%d,"item_name":"%s","description":"%s","initial_bid":%d,"reserve":%d,"seller":%d,"category":%d,"expires":%q,`,
			firstID+lastAuction, g.filler(5, 20), g.filler(20, 100), initial, initial+g.price(), g.pick(round, activePeople, 4),
			firstCategory+g.random.IntN(categories), at.Add(time.Duration(g.random.Int64N(int64(open)))).Format(layout))
	default:
		kind, dst = Bid, fmt.Appendf(dst, `{"auction":%d,"bidder":%d,"price":%d,`, g.pick(lastAuction, openAuctions, 2), g.pick(round, activePeople, 4), g.price())
		dst = g.appendChannel(dst)
	}
	return fmt.Appendf(at.AppendFormat(append(dst, `"ts":"`...), layout), `","extra":"%s"}`+"\n", g.filler(20, 80)), kind
}

// pick gives the id of the hot one, but one time in so many that of any of the newest.
func (g *Generator) pick(last, newest, oneIn int) int {
	if g.random.IntN(oneIn) > 0 {
		return firstID + last - last%hotSpan
	}
	return firstID + last - g.random.IntN(min(newest, last+1))
}

// price is in cents, and as likely in each power of ten.
func (g *Generator) price() int { return int(100 * math.Pow(10, 6*g.random.Float64())) }

func (g *Generator) filler(least, most int) []byte {
	return g.text[g.random.IntN(len(g.text)-most):][:least+g.random.IntN(most-least+1)]
}

// appendChannel gives half of the bids a well-known channel. Most of the others have their channel's id in the URL.
func (g *Generator) appendChannel(dst []byte) []byte {
	id, parameter := g.random.IntN(2*channels), ""
	name := hotChannels[id%len(hotChannels)]
	if id >= channels {
		id %= len(hotChannels)
	} else if name = fmt.Sprint("channel-", id); id%10 != 0 {
		parameter = fmt.Sprint("&channel_id=", id)
	}
	path := g.text[id:]
	return fmt.Appendf(dst, `"channel":%q,"url":"https://example.com/%s/%s/%s/item.htm?query=1%s",`, name, path[:4], path[4:9], path[9:12], parameter)
}

// SideInput is the lookup table of query 13, as CSV.
func SideInput() []byte {
	table := []byte("key,value\n")
	for key := range sideRows {
		table = fmt.Appendf(table, "%d,value-%[1]d\n", key)
	}
	return table
}
