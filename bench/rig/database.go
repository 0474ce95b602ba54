package rig

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// poolSize is how many connections a peer may use.
const poolSize = "32"

// Database is a database of the rig's Postgres.
type Database struct {
	*pgxpool.Pool

	URL string
}

// Connect opens a pool of the size that peers are given.
func Connect(ctx context.Context, databaseURL string) (Database, error) {
	pool, err := pgxpool.New(ctx, databaseURL+"&pool_max_conns="+poolSize)
	return Database{pool, databaseURL}, err
}

// Number runs a query that gives one number.
func (db Database) Number(ctx context.Context, query string) (number int, err error) {
	err = db.QueryRow(ctx, query).Scan(&number)
	return number, err
}

// Expect fails unless a query gives the number wanted.
func (db Database) Expect(ctx context.Context, query string, want int) error {
	got, err := db.Number(ctx, query)
	if err == nil && got != want {
		err = fmt.Errorf("%q gave %d, not %d", query, got, want)
	}
	return err
}

// Settle does at once what autovacuum would do after a load, so that it does not happen during a timed run.
func (db Database) Settle(ctx context.Context) error {
	_, err := db.Exec(ctx, "vacuum analyze")
	return err
}

// CopyOut returns the output of a COPY statement, given what follows its first word.
func (db Database) CopyOut(ctx context.Context, statement string) ([]byte, error) {
	var rows bytes.Buffer
	err := db.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		_, err := conn.Conn().PgConn().CopyTo(ctx, &rows, "copy "+statement)
		return err
	})
	return rows.Bytes(), err
}
