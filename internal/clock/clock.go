// Package clock waits, for as long as a context allows.
package clock

import (
	"context"
	"time"
)

// Sleep returns after a duration or when ctx ends, and reports whether ctx is still live.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Wait is Sleep for callers that pass the error on.
func Wait(ctx context.Context, duration time.Duration) error {
	Sleep(ctx, duration)
	return ctx.Err()
}
