package site

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"github.com/transitdb/transit/client"
	"github.com/transitdb/transit/internal/clock"
	"github.com/transitdb/transit/internal/localstack/process"
)

// restartDelay is how soon a process that could not start is tried again, as a service manager would.
const restartDelay = 500 * time.Millisecond

// Node is one `transit serve` or `transit worker`.
type Node struct {
	*process.Process

	Name string
	// Relay leads to a server's API.
	Relay *Relay

	site    *Site
	command string
	starts  int
}

// Start returns once a new process answers. Each has a log of its own.
func (n *Node) Start(ctx context.Context) error {
	n.Relay.leadTo("")
	for {
		port, err := process.FreePort(ctx)
		if err != nil {
			return err
		}
		n.starts++
		address := process.LoopbackAddress(port)
		probe := client.New("http://"+address, "")
		probe.Attempts = 1
		started, err := process.Serve(ctx, process.Command{
			Path: n.site.binary, Args: []string{n.command, "--listen", address}, Env: n.site.env, StopSignal: syscall.SIGTERM,
			LogPath: filepath.Join(n.site.dir, fmt.Sprintf("%s-%d.log", n.Name, n.starts)),
		}, func(ctx context.Context) error {
			_, err := probe.Fetch(ctx, client.Request{Method: http.MethodGet, Path: "/healthz"})
			return err
		})
		if err == nil {
			n.Process = started
			n.Relay.leadTo(address)
			return nil
		}
		if !clock.Sleep(ctx, restartDelay) {
			return fmt.Errorf("start %s: %w", n.Name, err)
		}
	}
}

// Kill ends the process with SIGKILL.
func (n *Node) Kill() error {
	n.Signal(syscall.SIGKILL)
	return n.Stop()
}
