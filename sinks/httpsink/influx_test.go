package httpsink

import (
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func TestRecordsAsLineProtocol(t *testing.T) {
	for record, want := range map[string]string{
		`{"name":"a b","tags":{"t":"x=y","e":""},"fields":{"i":3,"f":2.0,"u":1},"unsigned":["u"],"timestamp":1.000000001}`: `a\ b,t=x\=y i=3i,f=2.0,u=1u 1000000001`,
		`{"n":1,"o":{"s":"\"\\"},"l":[1],"z":null,"time":true}`:                                                            `events n=1,o.s="\"\\",l="[1]",time_=true 5000000007`,
		`{"n":1,"at":"1970-01-01T00:00:02Z"}`:                                                                              `events n=1 2000000007`,
		`{"z":null}`:                                                                                                       "", `{"name":"#a","n":1}`: "", `{"tags":{"t":"a\nb"},"n":1}`: "", `{"n":1e999}`: "",
	} {
		var p point
		if ok := p.write(&ringbuf.Record{Data: []byte(record), Seq: 7, Arrival: 5*time.Second + 99}, "at"); ok != (want != "") || ok && string(p.text) != want+"\n" {
			t.Errorf("%s became %s: %v", record, p.text, p.problem)
		}
	}
}
