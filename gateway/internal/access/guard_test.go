package access

import (
	"crypto/tls"
	"testing"
)

func TestOnlyUnguardedListenersOffLoopbackAreExposed(t *testing.T) {
	open, _ := NewGuard(Files{})
	tokens := new(Guard)
	tokens.rules.Store(&Rules{tokens: make([]token, 1)})
	if open.Exposed("127.0.0.1:1", true) || open.Exposed("[::1]:1", false) || open.Exposed("", false) || tokens.Exposed("[::]:1", false) {
		t.Error("a safe listener counts as exposed")
	}
	if !open.Exposed("[::]:1", true) || !tokens.Exposed("0.0.0.0:1", true) {
		t.Error("an exposed listener counts as safe")
	}
	if tokens.Reload(Files{}) == nil {
		t.Error("a reload turned tokens off")
	}
}

func TestATCPSenderIsLeftNoTicketToRead(t *testing.T) {
	var g Guard
	g.rules.Store(&Rules{certificate: new(tls.Certificate)})
	if config, _ := g.TLS(TCP).GetConfigForClient(nil); !config.SessionTicketsDisabled {
		t.Error("tickets are on")
	}
}
