package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// corrects is the condition that record r is the correction of problem p: a valid record with its key, which came later.
const corrects = `p.outcome = 'rejected' and p.resolution is null and p.biz_id = r.biz_id and p.received_at < r.received_at
	and not r.position <@ (select unchecked from transit.batches where id = r.batch)`

// CloseCorrected closes a batch's rejects whose key has since been accepted, in any batch.
func (s *Store) CloseCorrected(ctx context.Context, batch Batch) error {
	_, err := s.pool.Exec(ctx, `
		update transit.problems p set resolution = 'corrected', resolved_at = now()
		where batch = $1 and resolution is null and exists (
			select from transit.keys k join transit.batch_records r using (batch, position)
			where (k.biz_id, k.source_sys) = (p.biz_id, $2) and `+corrects+` offset 0)`, batch.Key, batch.SourceSys)
	return err
}

// ReopenCorrected has the other batches whose rejects this one corrects reconciled again, which closes those rejects.
// Problems are sought by key alone: with stale statistics, any other condition could make that a scan for each record.
func (s *Store) ReopenCorrected(ctx context.Context, batch Batch) error {
	others, err := list(ctx, s.pool, itself[int64], `
		select distinct p.batch from transit.batch_records r,
		lateral (select * from transit.problems where biz_id = r.biz_id offset 0) p
		where r.batch = $1 and `+corrects+` and p.batch <> $1 and (select source_sys from transit.batches where id = p.batch) = $2
		  and exists (select from transit.problems where outcome = 'rejected' and resolution is null and batch <> $1)`, batch.Key, batch.SourceSys)
	for i := 0; i < len(others) && err == nil; i++ {
		var statements pgx.Batch
		queueReopen(&statements, others[i])
		queueWake(&statements, others[i], 0)
		err = send(ctx, s.pool, &statements)
	}
	return err
}
