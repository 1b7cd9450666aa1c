package main

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/kafkasource"
	"github.com/tidegate/tidegate/gateway/mqttsource"
	"github.com/tidegate/tidegate/gateway/natssource"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/kafkaconn"
	"github.com/tidegate/tidegate/sinks/kafkasink"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/natssink"
)

var natsSchemes, kafkaSchemes = []string{"nats", "nats+tls"}, []string{"kafka", "kafka+tls"}

const sourceForms = "nats://HOST:PORT/SUBJECT, kafka://HOST:PORT/TOPIC or mqtt://HOST:PORT/TOPIC"

// setAsideForClient returns the buffer of one broker client, and takes it off the memory cap.
func setAsideForClient(config *gateway.Config) (bytes int) {
	const part, mostBytes = 16, 16 << 20
	bytes = min(config.MaxMemoryBytes/part, mostBytes)
	config.BrokerBytes += bytes
	return bytes
}

func (s clientSettings) nats(log zerolog.Logger) (natsconn.Options, error) {
	secure, err := s.tls()
	return natsconn.Options{TLS: secure, CredentialsFile: s.natsCreds, Log: log}, err
}

func natsSink(s sinkRequest) (sinks.Processor, error) {
	options, err := s.client.nats(s.log)
	if err != nil {
		return nil, err
	}
	setAsideForClient(s.gateway)
	return asUsage(natssink.New(s.address, natssink.Options{Options: options, KeyField: s.keyField}))
}

func kafkaSink(s sinkRequest) (sinks.Processor, error) {
	secure, err := s.client.tls()
	if err != nil {
		return nil, err
	}
	options := kafkaconn.Options{TLS: secure, Log: s.log}
	return asUsage(kafkasink.New(s.address, kafkasink.Options{Options: options, KeyField: s.keyField, MaxBytes: setAsideForClient(s.gateway)}))
}

// addSources connects to nothing.
func (s *serveSettings) addSources(config *gateway.Config) error {
	for _, address := range s.sources {
		address, stream := cutStream(address)
		named := gateway.NamedSource{Name: sourceName(address), Stream: stream}
		options, err := s.delivery.client.nats(config.Log.With().Str("source", named.Name).Logger())
		switch {
		case err != nil:
			return err
		case hasScheme(address, natsSchemes):
			named.Source, err = natssource.New(address, natssource.Options{Options: options, Group: s.group, MaxBytes: setAsideForClient(config)})
		case hasScheme(address, kafkaSchemes):
			options := kafkaconn.Options{TLS: options.TLS, Log: options.Log}
			named.Source, err = kafkasource.New(address, kafkasource.Options{Options: options, Group: s.group, MaxBytes: setAsideForClient(config)})
		case hasScheme(address, []string{"mqtt", "mqtts"}):
			named.Source, err = mqttsource.New(address, mqttsource.Options{TLS: options.TLS, Log: options.Log, Group: s.group, MaxBytes: setAsideForClient(config)})
		default:
			return usagef("--source %s is none of %s", named.Name, sourceForms)
		}
		if err != nil {
			return usageError{fmt.Errorf("--source %s: %w", named.Name, err)}
		}
		config.Sources = append(config.Sources, named)
	}
	return nil
}

// sourceName is the address with its topic or subject, and no credentials.
func sourceName(address string) string {
	if u, err := url.Parse(strings.ReplaceAll(address, "#", "%23")); err == nil && u.Host != "" {
		return hostOnly(address) + u.Path
	}
	return hostOnly(address)
}
