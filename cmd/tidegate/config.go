package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
	"go.yaml.in/yaml/v3"
)

// configFile is a --config file, for what the items of a list say beyond their flag's value.
type configFile struct {
	path  string
	items map[string][]*yaml.Node // by flag: a mapping, or nil, for each value
}

// itemKeys are the flags whose values can be mappings in the file, each with the key that holds the value itself.
var itemKeys = map[string]struct{ key, form string }{"sink": {"to", "ADDRESS"}, "stream": {"name", "NAME"}}

// applyItem gives target the keys of a flag's i-th value, and lists them.
func (f *configFile) applyItem(flag string, i int, target *flagSet) (keys []string, err error) {
	if i >= len(f.items[flag]) || f.items[flag][i] == nil {
		return nil, nil
	}
	err = f.apply(f.items[flag][i], target.flags, func(name string, values []string) error {
		keys = append(keys, name)
		return target.set(name, values)
	})
	return keys, err
}

type configKey struct{}

func configOf(c *cli.Context) *configFile {
	if file, ok := c.Context.Value(configKey{}).(*configFile); ok {
		return file
	}
	return new(configFile)
}

// loadConfig gives the values of the --config file to the flags that neither the command line nor the environment has set.
func loadConfig(c *cli.Context) error {
	file := &configFile{path: c.String("config"), items: map[string][]*yaml.Node{}}
	if file.path == "" {
		return nil
	}
	c.Context = context.WithValue(c.Context, configKey{}, file)
	root, err := readYAML(file.path)
	if err != nil || root == nil {
		return err
	}
	flags := slices.DeleteFunc(slices.Clone(c.Command.Flags), func(f cli.Flag) bool { return f.Names()[0] == "config" || f == cli.HelpFlag })
	return file.apply(root, flags, func(name string, values []string) error {
		if c.IsSet(name) {
			delete(file.items, name)
			return nil
		}
		for _, value := range values {
			if err := c.Set(name, value); err != nil {
				return err
			}
		}
		return nil
	})
}

func readYAML(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, usagef("--config: %v", err)
	}
	defer file.Close()
	var document, second yaml.Node
	decoder := yaml.NewDecoder(file)
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) || err == nil && document.Content[0].Tag == "!!null" {
		return nil, nil
	} else if err != nil {
		return nil, usagef("%s: %v", path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return nil, usagef("%s, line %d: a second document begins; keep to one", path, second.Line)
	}
	return document.Content[0], nil
}

func (f *configFile) errorAt(node *yaml.Node, format string, args ...any) error {
	return usagef("%s, line %d: %s", f.path, node.Line, fmt.Sprintf(format, args...))
}

// apply passes each key of a mapping, which must name one of flags, to set.
func (f *configFile) apply(mapping *yaml.Node, flags []cli.Flag, set func(name string, values []string) error) error {
	if mapping.Kind != yaml.MappingNode {
		return f.errorAt(mapping, "write each setting as 'key: value'")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, name := pair[0], strings.ReplaceAll(strings.ToLower(pair[0].Value), "_", "-")
		flag := nearest(name, flags, func(flag cli.Flag) string { return flag.Names()[0] })
		if flag.Names()[0] != name {
			return f.errorAt(key, "unknown key %q; the nearest is %q", withoutSecrets(key.Value), flag.Names()[0])
		}
		if seen[name] {
			return f.errorAt(key, "%s is given twice; for several values, write a list", name)
		}
		seen[name] = true
		if isUnset(name, resolved(pair[1])) {
			continue
		}
		values, err := f.values(flag, resolved(pair[1]))
		for i := 0; i < len(values) && err == nil; i++ {
			values[i], err = expand(name, values[i])
		}
		if err == nil {
			err = set(name, values)
		}
		if err != nil {
			return f.errorAt(key, "%s: %v", name, err)
		}
	}
	return nil
}

func nearest[T any](wanted string, all []T, name func(T) string) T {
	distance := func(item T) int { return smetrics.WagnerFischer(wanted, name(item), 1, 1, 2) }
	return slices.MinFunc(all, func(a, b T) int { return distance(a) - distance(b) })
}

// isUnset is true for YAML's null, except where that is the name of a sink. A key with no value at all is more likely a slip.
func isUnset(key string, node *yaml.Node) bool {
	return node.Tag == "!!null" && node.Value != "" && (node.Value == "~" || key != "sink" && key != "to" && !strings.HasSuffix(key, "-to"))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// values are what a node would be on the command line.
func (f *configFile) values(flag cli.Flag, node *yaml.Node) (values []string, err error) {
	name, items := flag.Names()[0], []*yaml.Node{node}
	_, repeats := flag.(*cli.StringSliceFlag)
	if repeats && node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		_, isToggle := flag.(*cli.BoolFlag)
		switch item = resolved(item); {
		case itemKeys[name].key != "":
			value, settings, err := splitItem(name, item)
			if err != nil {
				return nil, err
			}
			values, f.items[name] = append(values, value), append(f.items[name], settings)
		case item.Kind == yaml.MappingNode && strings.HasSuffix(name, "header") && repeats:
			for pair := range slices.Chunk(item.Content, 2) {
				values = append(values, pair[0].Value+": "+resolved(pair[1]).Value)
			}
		case item.Kind != yaml.ScalarNode:
			return nil, errors.New("it takes a single value")
		case item.Value == "":
			return nil, errors.New("it is empty; give a value, or remove the line")
		case isToggle:
			text, err := expand(name, item.Value)
			if err != nil {
				return nil, err
			}
			var on bool
			if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&on) != nil {
				return nil, errors.New("write true or false")
			}
			values = append(values, fmt.Sprint(on))
		default:
			values = append(values, item.Value)
		}
	}
	return values, nil
}

// splitItem reads an item that is a flag's value, or a mapping that holds it.
func splitItem(flag string, node *yaml.Node) (value string, settings *yaml.Node, err error) {
	if node.Kind == yaml.ScalarNode {
		return node.Value, nil, nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if node.Kind == yaml.MappingNode && strings.EqualFold(pair[0].Value, itemKeys[flag].key) {
			return resolved(pair[1]).Value, node, nil
		}
	}
	return "", nil, fmt.Errorf("the %s on line %d needs '%s: %s'", flag, node.Line, itemKeys[flag].key, itemKeys[flag].form)
}
