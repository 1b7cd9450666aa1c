package gateway

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks/query"
)

func postQuery(t *testing.T, g *Gateway, name, sql string) answer {
	t.Helper()
	body, err := json.Marshal(map[string]string{"name": name, "sql": sql})
	if err != nil {
		t.Fatal(err)
	}
	return call(t, g, "POST", "/v1/queries", strings.NewReader(string(body)))
}

func startQuerying(t *testing.T, options queries.Options, history time.Duration) *Gateway {
	t.Helper()
	return start(t, Config{
		HTTPAddr: "127.0.0.1:0", Deadline: time.Minute, Queries: Queries{Options: options, Lane: Lane{History: max(history, time.Nanosecond)}}, // so that their lane is there
	})
}

func TestFirstQueryStartsItsLane(t *testing.T) {
	g, _ := startListening(t, Config{})
	ingest(t, g, numbered(0, 5, 0))
	postQuery(t, g, "bad", "SELECT FROM").want(t, 400)
	call(t, g, "GET", "/v1/queries", nil).want(t, 200, `{"queries":[]}`)
	if lanes := g.Stats().Lanes; len(lanes) != 1 {
		t.Fatalf("%d lanes without a query", len(lanes))
	}
	postQuery(t, g, "", "SELECT n FROM events WHERE n <> 6").want(t, 201, `"name":"q1"`, `"state":"running"`)
	ingest(t, g, numbered(5, 3, 0))
	eventually(t, "the query lane has processed its records", func() bool { return g.Stats().Lanes[1].Processed == 3 })
	call(t, g, "GET", "/v1/queries/q1/results", nil).want(t, 200, `{"rows":[{"n":5},{"n":7}],"cursor":2,"missed":0,"more":false,"state":"running"}`)
	call(t, g, "GET", "/metrics", nil).want(t, 200, `tidegate_queries{state="running"} 1`, "tidegate_query_rows 2", `tidegate_lane_received_total{lane="queries"} 3`)
	if err := g.Reload(Config{Lanes: g.config.Lanes, Deadline: time.Hour}); err != nil || g.Stats().Lanes[1].DeadlineSeconds != 3600 {
		t.Errorf("error %v, lane %+v", err, g.Stats().Lanes[1])
	}
	call(t, g, "DELETE", "/v1/queries/q1", nil).want(t, 204)
	call(t, g, "GET", "/v1/queries/q1/results", nil).want(t, 404, "no such query")
	postQuery(t, g, "q1", "SELECT n FROM events").want(t, 201)
}

func TestQueryRefusals(t *testing.T) {
	const sql = "SELECT n FROM events"
	g := startQuerying(t, queries.Options{MaxQueries: 1}, 0)
	postQuery(t, g, "a/b", sql).want(t, 400, "letters")
	postQuery(t, g, "long", sql+strings.Repeat(" ", query.MaxTextBytes)).want(t, 413)
	postQuery(t, g, "longer", strings.Repeat(" ", 8*query.MaxTextBytes)).want(t, 413)
	call(t, g, "POST", "/v1/queries", nil).want(t, 400, "one JSON object")
	call(t, g, "POST", "/v1/queries", strings.NewReader(`{"sql":"`+sql+`","sink":"stdout"}`)).want(t, 400, "nothing else")
	postQuery(t, g, "größe", sql).want(t, 201)
	postQuery(t, g, "größe", sql).want(t, 409, "größe")
	postQuery(t, g, "b", sql).want(t, 409, "--max-queries")
	call(t, g, "GET", "/v1/queries/größe/results?after=x", nil).want(t, 400, "cursor")
	call(t, g, "GET", "/v1/queries/größe/results?after=9", nil).want(t, 400, "start again from 0")
	call(t, g, "GET", "/v1/queries/größe/results?limit=0", nil).want(t, 400, "limit")
	call(t, g, "GET", "/v1/queries/größe/other", nil).want(t, 404, "no such route")
	call(t, g, "POST", "/v1/queries/größe", nil).want(t, 405, "DELETE")
}

func TestReadersLearnWhatTheyMissed(t *testing.T) {
	g := startQuerying(t, queries.Options{KeptRows: 3}, 0)
	postQuery(t, g, "all", "SELECT n FROM events").want(t, 201)
	ingest(t, g, numbered(1, 6, 0))
	waitProcessed(t, g, 6)
	call(t, g, "GET", "/v1/queries/all/results?after=1&limit=2", nil).want(t, 200, `{"rows":[{"n":4},{"n":5}],"cursor":5,"missed":2,"more":true`)

	request, err := http.NewRequestWithContext(t.Context(), "GET", "http://"+g.HTTPAddr()+"/v1/queries/all/results?after=0", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {"2"}}
	response, err := testClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	ingest(t, g, numbered(7, 1, 0))
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(response.Body)
	want := "id: 3\nevent: missed\ndata: {\"missed\":1}\n\n" +
		"id: 4\ndata: {\"n\":4}\n\nid: 5\ndata: {\"n\":5}\n\nid: 6\ndata: {\"n\":6}\n\nid: 7\ndata: {\"n\":7}\n\n" +
		"event: end\ndata: {\"cursor\":7,\"missed\":0,\"more\":false,\"state\":\"finished\"}\n\n"
	if err != nil || string(got) != want {
		t.Errorf("error %v, events:\n%s", err, got)
	}
}

func TestPostedQueryStartsFromHistory(t *testing.T) {
	g := startQuerying(t, queries.Options{}, time.Hour)
	ingest(t, g, numbered(1, 3, 0))
	waitProcessed(t, g, 3)
	postQuery(t, g, "old", "SELECT n FROM events WHERE n > 1").want(t, 201)
	ingest(t, g, numbered(4, 1, 0))
	waitProcessed(t, g, 4)
	call(t, g, "GET", "/v1/queries/old/results", nil).want(t, 200, `"rows":[{"n":2},{"n":3},{"n":4}]`)
}

func TestOutgrownQueryStopsAlone(t *testing.T) {
	g := startQuerying(t, queries.Options{Engine: query.Options{MaxGroups: 10}}, 0)
	postQuery(t, g, "wide", "SELECT n, count(*) FROM events [RANGE 1h] GROUP BY n").want(t, 201)
	postQuery(t, g, "plain", "SELECT n FROM events").want(t, 201)
	ingest(t, g, numbered(0, 50, 0))
	waitProcessed(t, g, 50)
	call(t, g, "GET", "/v1/queries/wide", nil).want(t, 200, `"state":"stopped"`, "--max-groups")
	call(t, g, "GET", "/v1/queries/plain", nil).want(t, 200, `"state":"running"`, `"rows":50`)
}
