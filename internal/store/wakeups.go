package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/transitdb/transit/internal/telemetry"
)

// wakeBatches is the statement that asks for a signal to each batch, at the time, that a query selects.
func wakeBatches(query string) string {
	return `insert into transit.wakeups as w (batch, due_at) ` + query + ` order by 1
		on conflict (batch) do update set due_at = least(w.due_at, excluded.due_at), taken_until = null`
}

// queueReopen locks a batch, and notes that something new is asked of it.
func queueReopen(statements *pgx.Batch, batch int64) {
	statements.Queue(`update transit.batches set state = 'running', revision = revision + 1, changed_at = now() where id = $1`, batch)
}

func queueWake(statements *pgx.Batch, batch int64, after time.Duration) {
	statements.Queue(wakeBatches(`select $1::bigint, now() + $2::interval`), batch, after)
}

// queueTrace hands the current trace, if there is one, to whoever sends the batch's next signal.
func queueTrace(ctx context.Context, statements *pgx.Batch, batch int64) {
	if traceparent := telemetry.Traceparent(ctx); traceparent != "" {
		statements.Queue(`update transit.wakeups set traceparent = $2 where batch = $1`, batch, traceparent)
	}
}

// Wakeup is a signal that a batch's workflow is owed.
type Wakeup struct {
	Batch

	// Traceparent continues the trace of the submission that asked for it, if there was one.
	Traceparent string
	takenUntil  time.Time
}

// TakeWakeups leases due wake-ups. One that is not confirmed in time is taken again.
func (s *Store) TakeWakeups(ctx context.Context, limit int, lease time.Duration) ([]Wakeup, error) {
	return list(ctx, s.pool, func(w *Wakeup) []any { return append(w.fields(), &w.Traceparent, &w.takenUntil) }, `
		with due as materialized (
			select batch from transit.wakeups
			where due_at <= now() and (taken_until is null or taken_until <= now())
			order by due_at limit $1
			for update skip locked
		)
		update transit.wakeups w set taken_until = clock_timestamp() + $2
		from due join transit.batches b on b.id = due.batch
		where w.batch = due.batch
		returning b.id, b.source_sys, b.batch_id, w.traceparent, w.taken_until`, limit, lease)
}

// ConfirmWakeup removes a wake-up whose signal was sent, unless it was asked for again meanwhile.
func (s *Store) ConfirmWakeup(ctx context.Context, w Wakeup) error {
	_, err := s.pool.Exec(ctx, `delete from transit.wakeups where batch = $1 and taken_until = $2`, w.Key, w.takenUntil)
	return err
}

// BatchesNeedingWorkflow lists the running batches whose last signal is a while ago, and for which none is on its
// way or held back. Each should have an open workflow. A rolling batch changes all the time, with no signal.
func (s *Store) BatchesNeedingWorkflow(ctx context.Context, quiet time.Duration) ([]Batch, error) {
	return list(ctx, s.pool, (*Batch).fields, `
		select id, source_sys, batch_id from transit.batches b
		where state = 'running' and case when open_until > now() then created_at else changed_at end < now() - $1::interval
		  and not exists (select from transit.wakeups where batch = b.id and (due_at <= now() or b.open_until > now() is not true))
		  and not exists (select from transit.holds where batch = b.id and backfill)
		  and not coalesce((select bool_and(h.batch is not null) from transit.lanes l left join transit.holds h using (batch, consumer)
		                    where l.batch = b.id and l.unfinished), false)`, quiet)
}

// Wake asks for a signal to each batch's workflow, which starts it if need be.
func (s *Store) Wake(ctx context.Context, batches []int64) error {
	_, err := s.pool.Exec(ctx, wakeBatches(`select unnest($1::bigint[]), now()`), batches)
	return err
}

// WakeAfter asks for a signal to a batch's workflow after a wait. Unlike a timer, that outlasts the workflow.
func (s *Store) WakeAfter(ctx context.Context, batch Batch, wait time.Duration) error {
	var statements pgx.Batch
	queueWake(&statements, batch.Key, wait)
	return send(ctx, s.pool, &statements)
}
