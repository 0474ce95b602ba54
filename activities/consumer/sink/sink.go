// Package sink is a load test's consumer. It takes a set time over each call, and keeps nothing.
package sink

import (
	"context"
	"time"

	"github.com/transitdb/transit/activities/consumer"
	"github.com/transitdb/transit/internal/clock"
	"github.com/transitdb/transit/internal/config"
	"github.com/transitdb/transit/schemas"
)

type sink struct{ latency time.Duration }

// New returns a sink.
func New(settings config.Sink) consumer.Consumer { return sink{settings.Latency} }

func (s sink) Send(ctx context.Context, _ []schemas.Record) consumer.Result {
	if err := clock.Wait(ctx, s.latency); err != nil {
		return consumer.Result{Whole: consumer.Interrupted(ctx, err)}
	}
	return consumer.Result{}
}

func (sink) Bookings(context.Context, schemas.BatchRef, func(schemas.Booking) error) error {
	return consumer.ErrNoEvidence
}
func (sink) Check(context.Context) error { return nil }
func (sink) Close()                      {}
