package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// Load reads and checks a configuration file.
func Load(path string) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := Parse(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// Parse checks a configuration written in YAML. Files that it names are relative to dir.
func Parse(text []byte, dir string) (*Config, error) {
	var cfg Config
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&cfg); err != nil && !errors.Is(err, io.EOF) {
		return nil, inPlainWords(err)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New(`holds more than one YAML document: remove the "---" between them`)
	}
	read := func(path string) ([]byte, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return os.ReadFile(path)
	}
	for i := range cfg.Schemas {
		if err := cfg.Schemas[i].BundleJSONSchema(read); err != nil {
			return nil, fmt.Errorf("schemas[%d]: %w", i, err)
		}
	}
	return &cfg, cfg.prepare()
}

// unknownKey matches the decoder's message, whose Go type means nothing to the file's author.
var unknownKey = regexp.MustCompile(`^field (.*) not found in type .*`)

// inPlainWords gives each fault in a file a line of its own.
func inPlainWords(err error) error {
	faults, several := errors.AsType[*yaml.LoadErrors](err)
	if !several {
		return err
	}
	var errs []error
	for _, fault := range faults.Errors {
		message := unknownKey.ReplaceAllString(fault.Message, `unknown key "$1"`)
		errs = append(errs, fmt.Errorf("line %d: %s", fault.Mark.Line, message))
	}
	return errors.Join(errs...)
}

// Restore rebuilds a configuration from the JSON that it was stored as.
func Restore(version int64, document []byte) (*Config, error) {
	cfg := Config{Version: version}
	if err := json.Unmarshal(document, &cfg); err != nil {
		return nil, err
	}
	if err := cfg.prepare(); err != nil {
		return nil, err
	}
	return &cfg, cfg.addLoadTest()
}
