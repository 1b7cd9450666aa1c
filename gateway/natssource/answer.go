package natssource

import (
	"time"

	"github.com/tidegate/tidegate/sinks/natsconn"
)

// What a consumer takes on a message's reply subject.
var (
	answerDone    = []byte("+ACK")
	answerWorking = []byte("+WPI")
	answerReturn  = []byte("-NAK")
)

const answerInterval = 50 * time.Millisecond

// keepAnswering outlives Run, because the lanes go on settling until Close.
func (s *Source) keepAnswering(conn *natsconn.Conn, pulled <-chan struct{}) {
	ticker := time.NewTicker(answerInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.held.ackable:
			s.acknowledge(conn)
		case <-ticker.C:
			s.acknowledge(conn)
			if conn.Ready() == nil {
				answer(conn, s.held.renew(time.Duration(s.ackWait.Load())/3), answerWorking)
			}
		case <-s.closing:
			s.acknowledge(conn)
			<-pulled // or what is handed back could come straight here again
			answer(conn, s.held.renew(0), answerReturn)
			return
		}
	}
}

// acknowledge keeps what it cannot send: a reply subject stays valid on the next connection.
func (s *Source) acknowledge(conn *natsconn.Conn) {
	if conn.Ready() == nil {
		s.held.returnAcks(answer(conn, s.held.takeAcks(), answerDone))
	}
}

func answer(conn *natsconn.Conn, replies []string, body []byte) (unsent []string) {
	client := conn.JetStream().Conn()
	for i, reply := range replies {
		if client.Publish(reply, body) != nil {
			return replies[i:]
		}
	}
	return nil
}
