package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/execsink"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

// sinkSettings are the settings that each sink can have for itself in a --config file.
type sinkSettings struct {
	gateway.Lane
	address           string
	named             bool // by the user
	keyField          string
	shedTo, refusedTo string
	headers           []string
	http              httpsink.Options
	exec              execsink.Options
	workers           int
	client            clientSettings
}

func (s *sinkSettings) declare(f *flagSet) {
	f.duration(&s.Deadline, "deadline", "each record is processed within `T` of its arrival, or shed")

	f.category = "Shedding"
	f.text((*string)(&s.Overflow), "overflow", "`WHAT` to do with the excess: shed; reject, to answer 429 and stop reading TCP; or spool, to deliver it later from --data-dir")
	f.text((*string)(&s.Policy), "policy", "`NAME` of the rate control: adaptive, or paper for RCSW as published")
	f.list(&s.Priorities, "priority", "shed records that meet `CONDITION` last, as in level=error or status>=500; the first ranks highest")
	f.text(&s.FairBy, "fair-by", "shed from the largest senders first, by `FIELD`")
	f.text((*string)(&s.Shed), "shed", "`WHICH` records go: oldest, or sample to thin at random and add _weight")
	f.text(&s.shedTo, "shed-to", "send shed records to `SINK`, such as file:shed.ndjson")
	f.duration(&s.MaxAge, "max-age", "shed records whose --time is over `AGE` old when they arrive")

	f.category = "Delivery"
	f.list(&s.headers, "sink-header", "add `'NAME: VALUE'` to the requests of HTTP sinks")
	f.text(&s.http.Format, "sink-format", "HTTP sinks send `FORM`: ndjson, array, single for one record to a request, or influx for line protocol (default: ndjson)")
	f.toggle(&s.http.Gzip, "sink-gzip", "HTTP sinks compress their requests")
	f.text(&s.keyField, "sink-key", "`FIELD` keys a NATS or Kafka message, is an OpenSearch document's id, or picks the copy of a program")
	f.toggle(&s.exec.Ack, "exec-ack", "exec sinks confirm each record with a line on their standard output")
	f.duration(&s.exec.StartTime, "exec-start", "give a program `TIME` until it first reads")
	f.count(&s.workers, "exec-workers", "run `N` copies of a program")
	f.text(&s.Results, "results", "make the JSON that a job answers with the records of `STREAM`")
	f.toggle(&s.MergesResults, "results-merge", "add the fields of each result to its record")
	f.toggle(&s.NoSplit, "no-split", "shed a refused batch whole, for a job that keeps a part of it")
	f.text(&s.refusedTo, "refused-to", "send refused records and invalid input, each with the reason, to `SINK`")
	f.count(&s.MaxInFlight, "max-in-flight", "make at most `N` calls at once to a remote job; 1 keeps records in order (default: found by measurement)")
	f.size(&s.MaxBatchBytes, "max-batch", "put at most `SIZE` in one call to a sink; less if memory is short")
	f.value(gatherFlag{&s.Gather}, "gather", "while a job keeps up, space its calls by `TIME`, as far as the deadline allows; 0 for none (default: T/10, at most 1s, for a remote job; T/40, at most 25ms, for others)")
	s.client.declare(f)
}

// declareOwn adds the keys that only a sink in the file has.
func (s *sinkSettings) declareOwn(f *flagSet) {
	s.declare(f)
	f.text(&s.address, "to", "")
	f.text(&s.Name, "name", "")
	f.list(&s.From, "from", "")
	f.text(&s.Where, "where", "")
	f.text(&s.Select, "select", "")
}

// gatherFlag is a duration whose 0 means none, since leaving it out means that the lane chooses.
type gatherFlag struct{ target *time.Duration }

func (g gatherFlag) Set(text string) error {
	spacing, err := time.ParseDuration(text)
	if err != nil || spacing < 0 {
		return errors.New("give a time with its unit, such as 500ms, or 0 for none")
	}
	*g.target = cmp.Or(spacing, ratecontrol.NoGather)
	return nil
}

func (g gatherFlag) Get() any { return *g.target }

func (g gatherFlag) String() string {
	if g.target == nil || *g.target == 0 {
		return ""
	}
	return max(*g.target, 0).String()
}
