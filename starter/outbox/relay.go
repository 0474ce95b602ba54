package outbox

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/transitdb/transit/internal/clock"
	"github.com/transitdb/transit/internal/config"
)

// relay moves one source's outbox.
type relay struct {
	source   string
	settings config.Outbox
	intake   Intake
	log      *zap.Logger

	held      outage
	retryWait time.Duration
}

func newRelay(source string, settings config.Outbox, intake Intake, log *zap.Logger) *relay {
	log = log.With(zap.String("source_sys", source), zap.String("table", settings.Table))
	return &relay{
		source: source, settings: settings, intake: intake, log: log,
		held: outage{log: log, began: "outbox relay is held", ended: "outbox relay resumed"},
	}
}

// run connects afresh after any failure, so that it does not stay with a server that has become a replica.
func (r *relay) run(ctx context.Context) {
	for ctx.Err() == nil {
		r.held.note(ctx, r.pollUntilFailure(ctx))
		r.retryWait = min(2*r.retryWait+pollInterval, longestRetryWait)
		clock.Sleep(ctx, r.retryWait)
	}
}

func (r *relay) pollUntilFailure(ctx context.Context) error {
	up, err := connect(ctx, r.settings)
	if err != nil {
		return err
	}
	defer up.close()
	for ; ctx.Err() == nil; clock.Sleep(ctx, pollInterval) {
		if err := r.poll(ctx, up); err != nil {
			return err
		}
		r.held.note(ctx, nil)
		r.retryWait = 0
	}
	return ctx.Err()
}

// poll takes a turn if rows wait and no other relay is at work.
func (r *relay) poll(ctx context.Context, up *upstream) error {
	ctx, cancel := context.WithTimeout(ctx, abandonedAfter)
	defer cancel()
	if waiting, err := up.hasWaiting(ctx); err != nil || !waiting {
		return during("look for rows", err)
	}
	return up.inTurn(ctx, func(rows table) error { return r.move(ctx, rows) })
}

// move relays chunks until none waits or the turn is over. While Transit commits
// one chunk, upstream retires the one before it and gives the one after it.
func (r *relay) move(ctx context.Context, rows table) error {
	turnEnds := time.Now().Add(turnLength)
	var committed chunk
	current, err := rows.read(ctx, chunk{})
	for err == nil && len(current.ids) > 0 {
		intakeDone := make(chan error, 1)
		go func() { intakeDone <- r.commit(ctx, current) }()

		var next chunk
		if err = rows.retire(ctx, committed); err == nil && time.Now().Before(turnEnds) {
			next, err = rows.read(ctx, current)
		}
		if intakeErr := <-intakeDone; intakeErr != nil {
			return intakeErr
		}
		committed, current = current, next
		committed.envelopes = nil
	}
	// What Transit has committed is retired even after a failure, or it would be sent again.
	return cmp.Or(err, rows.retire(ctx, committed))
}

func (r *relay) commit(ctx context.Context, rows chunk) error {
	receipt, err := r.intake(ctx, r.source, rows.envelopes)
	if err == nil && receipt.Rejected+receipt.Conflict > 0 {
		r.log.Warn("outbox rows need attention", zap.String("batch_id", receipt.BatchID),
			zap.Int64("rejected", receipt.Rejected), zap.Int64("conflict", receipt.Conflict))
	}
	return during("commit rows into Transit", err)
}

// during puts an operation before its error, if it had one.
func during(operation string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", operation, err)
	}
	return nil
}
