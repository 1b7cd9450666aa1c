package main

import (
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/clickhouse"
	"github.com/tidegate/tidegate/sinks/opensearch"
	"github.com/tidegate/tidegate/sinks/postgres"
)

var (
	clickHouseSchemes = []string{"clickhouse", "clickhouse+tls"}
	postgresSchemes   = []string{"postgres", "postgresql"}
	openSearchSchemes = []string{"opensearch", "opensearch+tls", "elasticsearch", "elasticsearch+tls"}
)

func clickHouseSink(s sinkRequest) (sinks.Processor, error) {
	options, err := s.httpOptions()
	if err != nil {
		return nil, err
	}
	return asUsage(clickhouse.New(s.address, options, s.log))
}

func postgresSink(s sinkRequest) (sinks.Processor, error) {
	secure, err := s.client.tls()
	if err != nil {
		return nil, err
	}
	return asUsage(postgres.New(s.address, secure, s.log))
}

func openSearchSink(s sinkRequest) (sinks.Processor, error) {
	options, err := s.httpOptions()
	if err != nil {
		return nil, err
	}
	return asUsage(opensearch.New(s.address, opensearch.Options{Options: options, KeyField: s.keyField}))
}
