package main

import (
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/kafkasource"
	"github.com/tidegate/tidegate/gateway/natssource"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/kafkaconn"
	"github.com/tidegate/tidegate/sinks/kafkasink"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/natssink"
)

func isNATS(address string) bool {
	return strings.HasPrefix(address, "nats://") || strings.HasPrefix(address, "nats+tls://")
}

func isKafka(address string) bool {
	return strings.HasPrefix(address, "kafka://") || strings.HasPrefix(address, "kafka+tls://")
}

// clientBytes is the buffer of one broker client.
func clientBytes(maxMemoryBytes int) int { return min(maxMemoryBytes/16, 16<<20) }

func (s sinkSettings) brokerSink(log zerolog.Logger) (sinks.Processor, error) {
	secure, err := s.client.tls()
	if err != nil {
		return nil, err
	}
	if isNATS(s.address) {
		options := natsconn.Options{TLS: secure, CredentialsFile: s.client.natsCreds, Log: log}
		return asUsage(natssink.New(s.address, natssink.Options{Options: options, KeyField: s.keyField}))
	}
	options := kafkaconn.Options{TLS: secure, Log: log}
	return asUsage(kafkasink.New(s.address, kafkasink.Options{Options: options, KeyField: s.keyField, MaxBytes: s.clientBytes}))
}

// openSources adds the sources to config, and sets memory aside for all brokers' clients. It connects to nothing.
func (s *serveSettings) openSources(config *gateway.Config) error {
	secure, err := s.sinks.client.tls()
	if err != nil {
		return err
	}
	for _, address := range s.sources {
		named := gateway.NamedSource{Name: laneName(address)}
		log := config.Log.With().Str("source", named.Name).Logger()
		switch {
		case isNATS(address):
			options := natsconn.Options{TLS: secure, CredentialsFile: s.sinks.client.natsCreds, Log: log}
			named.Source, err = natssource.New(address, natssource.Options{Options: options, Group: s.group, MaxBytes: s.sinks.clientBytes})
		case isKafka(address):
			options := kafkaconn.Options{TLS: secure, Log: log}
			named.Source, err = kafkasource.New(address, kafkasource.Options{Options: options, Group: s.group, MaxBytes: s.sinks.clientBytes})
		default:
			return usagef("--source %s is neither nats://HOST:PORT/SUBJECT nor kafka://HOST:PORT/TOPIC", named.Name)
		}
		if err != nil {
			return usageError{fmt.Errorf("--source %s: %w", named.Name, err)}
		}
		config.Sources = append(config.Sources, named)
	}
	for _, address := range append(s.addresses, s.sources...) {
		if isNATS(address) || isKafka(address) {
			config.BrokerBytes += s.sinks.clientBytes
		}
	}
	return nil
}
