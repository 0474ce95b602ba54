package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/transitdb/transit/chaos/checker"
)

// sabotage breaks one safeguard in a copy of one source file, to show that the checker notices.
type sabotage struct {
	name           string
	file           string
	sound, broken  string
	fault          string
	mustBeCaughtAs checker.Breach
}

var sabotages = []sabotage{
	{
		name: "fencing", file: "internal/store/leases.go", fault: "worker killed", mustBeCaughtAs: checker.SettledTwice,
		sound:  "delete from transit.claims where batch = $1",
		broken: "update transit.claims set expires_at = now() + interval '1 day' where batch = $1",
	},
	{
		name: "deduplication", file: "internal/store/intake_rows.go", fault: "server killed", mustBeCaughtAs: checker.KeptTwice,
		sound:  `"hash", "position"}, count,`,
		broken: `"hash", "position"}, 0,`,
	},
	{
		name: "commit before acknowledging", file: "starter/intake/rolling.go", fault: "primary killed", mustBeCaughtAs: checker.Lost,
		sound:  "return c.receipt, err",
		broken: "_ = err; return c.receipt, nil",
	},
}

// build compiles Transit from the module at root into dir, with a sabotage unless that is the zero value.
func build(ctx context.Context, root, dir string, s sabotage) (binary string, err error) {
	binary = filepath.Join(dir, "transit"+strings.ReplaceAll(s.name, " ", ""))
	args := []string{"build", "-o", binary}
	if s.file != "" {
		if err := s.writeOverlay(root, binary); err != nil {
			return "", err
		}
		args = append(args, "-overlay", binary+".json")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "./cmd/transit")...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build Transit: %w\n%s", err, output)
	}
	return binary, nil
}

func (s sabotage) writeOverlay(root, stem string) error {
	source, err := os.ReadFile(filepath.Join(root, s.file))
	if err != nil {
		return err
	}
	if strings.Count(string(source), s.sound) != 1 {
		return fmt.Errorf("to break %s, %s must hold %q once", s.name, s.file, s.sound)
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {s.file: stem + ".go"}}) // Strings always encode.
	return errors.Join(
		os.WriteFile(stem+".go", []byte(strings.Replace(string(source), s.sound, s.broken, 1)), 0o600),
		os.WriteFile(stem+".json", overlay, 0o600))
}
