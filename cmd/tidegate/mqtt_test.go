//go:build unix

package main

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/eclipse/paho.golang/packets"
)

// publish sends each line at QoS 1, and waits until the broker has it.
func publish(t testing.TB, broker *realServer, topic, lines string) {
	t.Helper()
	conn, err := net.Dial("tcp", broker.addr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	exchange := func(packet packets.Packet) {
		_, _ = packet.WriteTo(conn)
		if _, err := packets.ReadPacket(conn); err != nil {
			t.Fatal(err)
		}
	}
	exchange(&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, CleanStart: true, Properties: new(packets.Properties)})
	for line := range strings.Lines(lines) {
		exchange(&packets.Publish{Topic: topic, QoS: 1, PacketID: 1, Payload: []byte(line), Properties: new(packets.Properties)})
	}
}

func subscribe(t testing.TB, args ...string) *server {
	t.Helper()
	g := serve(t, append([]string{"--overflow", "reject"}, args...)...)
	g.waitFor(t, "/readyz", "ready\n")
	return g
}

func (s *server) waitForLines(t testing.TB, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " lines are written"), func() bool { return strings.Count(s.stdout.String(), "\n") >= count })
}

func TestAnMQTTSessionOutlastsTheGatewayAndTheBroker(t *testing.T) {
	t.Parallel()
	broker := startMosquitto(t, "persistence true\npersistence_location $DIR/\n")
	source := []string{"--source", "mqtt://" + broker.addr() + "/plant/+/#", "--field", "topic=topic"}

	stuck := subscribe(t, append(source, "--sink", "http://127.0.0.1:"+freePort(t))...)
	publish(t, broker, "plant/a/heat", storedLines(0, 100))
	eventually(t, "more than Mosquitto's 20 are unacknowledged", func() bool { return stuck.stats(t).Received == 100 })
	stuck.signal(t, syscall.SIGKILL)
	_ = stuck.cmd.Wait()
	publish(t, broker, "plant/b/heat", "nonsense\n"+strings.Repeat("x", 17<<20)+"\n"+storedLines(100, 100))

	g := subscribe(t, source...)
	g.waitForLines(t, 200)
	wantParts(t, succeed(t, "", append([]string{"check", "--connect"}, source...)...), "/plant/+/#: reached")
	wantParts(t, g.stdout.String(), `"topic":"plant/a/heat"`, `"id":199,`)
	if stats := g.stats(t); stats.Received != 200 || stats.Invalid != 2 || strings.Contains(g.log.String(), "retrying") {
		t.Errorf("%d received, %d invalid\n%s", stats.Received, stats.Invalid, &g.log)
	}
	g.stop(t)

	g = subscribe(t, source...)
	broker.stop(syscall.SIGTERM)
	wantCheckToFail(t, "connection refused", source...)
	broker.ready = func() bool { return strings.Count(broker.log.String(), " running") == 2 }
	publish(t, broker.start(), "plant/c/heat", `{"id":"last"}`)
	g.waitForLines(t, 1)
	wantEqual(t, g.stdout.String(), `{"id":"last","topic":"plant/c/heat"}`+"\n")
}

func TestAGroupSharesAnMQTTSubscription(t *testing.T) {
	t.Parallel()
	broker := startMosquitto(t, "")
	args := []string{"--source", "mqtt://" + broker.addr() + "/heat", "--group", "plant"}
	first, second := subscribe(t, args...), subscribe(t, args...)
	publish(t, broker, "heat", storedLines(0, 100))
	eventually(t, "each has half", func() bool { return first.stats(t).Received == 50 && second.stats(t).Received == 50 })
}
