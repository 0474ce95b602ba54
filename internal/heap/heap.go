// Package heap tunes the garbage collector for processes that move many megabytes a second and keep few.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/transitdb/transit/internal/clock"
)

const (
	// budget is what the process may fill before it collects. With the binary, that stays under 300 MB.
	budget = 190 << 20
	// headroom is how far past its live data a process may go once that nears the budget.
	// A fixed limit would have it collect without end.
	headroom = 1.3
	// growth lets a small heap grow fivefold between collections, rather than twofold.
	growth = 400
)

// Tune keeps the collector's limit ahead of the live data until ctx ends. GOGC or GOMEMLIMIT turns it off.
func Tune(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(growth)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ctx.Err() == nil {
		metrics.Read(live)
		debug.SetMemoryLimit(max(budget, int64(headroom*float64(live[0].Value.Uint64()))))
		clock.Sleep(ctx, 250*time.Millisecond)
	}
}
