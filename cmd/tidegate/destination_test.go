package main

import "testing"

func TestADestinationOutlastsCredentialsAndOrder(t *testing.T) {
	of := func(all ...sinkSettings) (destinations []string) {
		setDestinations(all)
		for _, sink := range all {
			destinations = append(destinations, sink.Destination)
		}
		return destinations
	}
	tenant := func(name, token string) sinkSettings {
		return sinkSettings{address: "http://h/t", headers: []string{"X-Tenant: " + name, "Authorization: " + token}}
	}
	before := of(sinkSettings{address: "http://u:old@h/a?db=1&password=old"}, sinkSettings{address: "http://h/a?db=2"}, tenant("x", "old"), tenant("y", "old"))
	after := of(tenant("y", "new"), tenant("x", "new"), sinkSettings{address: "http://h/a?db=2"}, sinkSettings{address: "http://u:new@h/a?db=1&password=new"})
	billing, audit := sinkSettings{address: "http://h/b?key=billing"}, tenant("z", "audit")
	before = append(before, of(billing, sinkSettings{address: "http://h/b?key=audit"}, tenant("z", "billing"), audit)...)
	after = append(of(audit, tenant("z", "billing"), sinkSettings{address: "http://h/b?key=audit"}, billing), after...)
	for i, destination := range before {
		if destination != after[len(after)-1-i] || destination == after[i] {
			t.Errorf("%q became %q", before, after)
		}
	}
}
