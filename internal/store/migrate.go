package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

const versionTable = "transit.migrations"

// Migrate creates or upgrades the tables, and returns how many migrations it ran.
// Several processes may run it at once.
func Migrate(ctx context.Context, url string) (int, error) {
	settings, err := poolSettings(url)
	if err != nil {
		return 0, err
	}
	settings.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // It prepares nothing, which suits a pooler.
	// An open transaction on a connection of its own is a lock that also works through PgBouncer.
	guard, err := pgx.ConnectConfig(ctx, settings.ConnConfig)
	if err != nil {
		return 0, fmt.Errorf("connect to Postgres: %w", err)
	}
	defer guard.Close(context.WithoutCancel(ctx))
	if _, err := guard.Exec(ctx, `begin isolation level read committed; select pg_advisory_xact_lock(hashtext('transit.migrations'))`); err != nil {
		return 0, fmt.Errorf("wait for other migrations: %w", err)
	}

	db := stdlib.OpenDB(*settings.ConnConfig)
	defer db.Close()
	if _, err := db.ExecContext(ctx, `create schema if not exists transit`); err != nil {
		return 0, fmt.Errorf("create schema transit: %w", err)
	}
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return 0, err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName(versionTable))
	if err != nil {
		return 0, err
	}
	applied, err := provider.Up(ctx)
	if err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	return len(applied), checkVersion(ctx, guard)
}

// CheckMigrations refuses tables that are older or newer than this binary.
func (s *Store) CheckMigrations(ctx context.Context) error { return checkVersion(ctx, s.pool) }

func checkVersion(ctx context.Context, db querier) error {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return err
	}
	var stored int
	err = db.QueryRow(ctx, `select coalesce(max(version_id), 0) from `+versionTable).Scan(&stored)
	switch known := len(files); {
	case err != nil && !hasCode(err, undefinedTable):
		return fmt.Errorf("connect to Postgres: %w", err)
	case stored < known:
		return fmt.Errorf("the tables are at version %d, and this binary needs %d: run `transit migrate`", stored, known)
	case stored > known:
		return fmt.Errorf("the tables are at version %d, newer than this binary's %d: upgrade transit", stored, known)
	}
	return nil
}
