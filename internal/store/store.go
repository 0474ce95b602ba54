// Package store owns every fact in the transit database: its tables, their
// migrations, and all SQL on them. A change of state is one set-based
// statement, or a short transaction that calls no other system.
//
// A batch's rows arrive faster than Postgres analyses them, so it may take a million for one,
// and join them by scanning. Hence "lateral (… offset 0)", which leaves it only the lookup by key.
//
// Locks are always taken in this order: the configuration, the batch, keys in
// byte order, a consumer's order, lanes, everything else, wake-ups.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/transitdb/transit/internal/config"
	"github.com/transitdb/transit/schemas"
)

// Store is the transit database. It is safe for concurrent use.
type Store struct {
	pool   *pgxpool.Pool
	config atomic.Pointer[config.Config]
	// partitions holds the days whose partition is known to exist.
	partitions sync.Map
	meter      meter
}

// Open connects, and checks that the tables are those of this binary.
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	settings, err := poolSettings(url)
	if err != nil {
		return nil, err
	}
	for _, option := range options {
		option(settings)
	}
	if err := suitServer(ctx, settings); err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, settings)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool}
	if err := s.CheckMigrations(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	s.startMeter(context.WithoutCancel(ctx))
	return s, nil
}

// Close waits for running statements, and disconnects.
func (s *Store) Close() {
	s.meter.stop()
	s.pool.Close()
}

// Connections is the size of the pool.
func (s *Store) Connections() int { return int(s.pool.Stat().MaxConns()) }

// Ping checks that Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// querier is a pool, a connection or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults
}

// abandonedAfter is how long a transaction may wait for a process that has frozen or vanished, while others wait for its locks.
const abandonedAfter = 10 * time.Second

func abandonAfter(silence time.Duration) string {
	return fmt.Sprintf("set local idle_in_transaction_session_timeout = %d", silence.Milliseconds())
}

func (s *Store) inTx(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: "begin; " + abandonAfter(abandonedAfter)}, work)
}

// inSnapshot runs reads that must agree with each other.
func (s *Store) inSnapshot(ctx context.Context, work func(pgx.Tx) error) error {
	begin := "begin isolation level repeatable read read only; " + abandonAfter(abandonedAfter)
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, work)
}

// send runs statements in one round trip. Outside a transaction, they form one.
func send(ctx context.Context, db querier, statements *pgx.Batch) error {
	return db.SendBatch(ctx, statements).Close()
}

// scanInto reads a queued statement's one row.
func scanInto(targets ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(targets...) }
}

// forEach calls each after every row of a queued statement has been scanned into targets.
func forEach(each func(), targets ...any) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, targets, func() error { each(); return nil })
		return err
	}
}

// list scans a query's rows. fields points to where each column goes.
func list[T any](ctx context.Context, db querier, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // CollectRows reports the error.
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (item T, err error) {
		err = row.Scan(fields(&item)...)
		return item, err
	})
}

// itself is the fields of a query with one column.
func itself[T any](value *T) []any { return []any{value} }

// orNotFound turns the absence of a row into a refusal.
func orNotFound(err error, format string, args ...any) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return schemas.Refuse(schemas.NotFound, format, args...)
	}
	return err
}
