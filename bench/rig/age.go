package rig

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/transitdb/transit/bench/workload"
)

// Age moves the batches that start within span to a partition that is past retention.
func (t *Transit) Age(ctx context.Context, span workload.Span) error {
	const chosen = "batch_id >= $1 and batch_id < $2"
	from, before := span.Ref().BatchID, workload.Span{First: span.End()}.Ref().BatchID
	statements := &pgx.Batch{}
	for _, statement := range []string{
		"select transit.open_day(stored_on - 9) from transit.batches where ",
		"update transit.records set stored_on = stored_on - 9, received_at = received_at - interval '9 days' where ",
		"update transit.batches set stored_on = stored_on - 9, created_at = created_at - interval '9 days' where ",
	} {
		statements.Queue(statement+chosen, from, before)
	}
	if err := t.Database.SendBatch(ctx, statements).Close(); err != nil {
		return fmt.Errorf("age the batches: %w", err)
	}
	return nil
}
