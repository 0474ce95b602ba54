package starter

import (
	"context"
	"sync"

	"github.com/transitdb/transit/schemas"
)

// bulkheads keep one kind of work, or one source, from taking all of a server's memory or connections.
// Files may use half the pool and pulls a quarter, so single records always find a connection.
type bulkheads struct {
	uploads, rows, callBytes *quota
	storing, pulling         chan struct{}

	mu sync.Mutex
	// storingBySender gives each sender half of storing.
	storingBySender map[string]chan struct{}
}

func newBulkheads(connections int) *bulkheads {
	return &bulkheads{
		uploads:   newQuota(schemas.MaxConcurrentUploads, "files"),
		rows:      newQuota(schemas.MaxHeldRows, "rows of files"),
		callBytes: newQuota(schemas.MaxHeldCallBytes, "bytes of single records"),
		storing:   make(chan struct{}, max(connections/2, 1)), pulling: make(chan struct{}, max(connections/4, 1)),
		storingBySender: map[string]chan struct{}{},
	}
}

// upload is a place among the files being read.
type upload struct {
	place, rows            share
	ownStoring, allStoring chan struct{}
}

func (b *bulkheads) beginUpload(sender string) (*upload, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.storingBySender[sender] == nil {
		b.storingBySender[sender] = make(chan struct{}, max(cap(b.storing)/2, 1))
	}
	u := &upload{b.uploads.shareOf(sender), b.rows.shareOf(sender), b.storingBySender[sender], b.storing}
	return u, u.place.growTo(1)
}

// holdRows is told the count after each row. It books them in steps, which keeps the lock off the path of a row.
func (u *upload) holdRows(count int) error {
	const step = 10_000
	if count < u.rows.size+step {
		return nil
	}
	return u.rows.growTo(count)
}

func (u *upload) end() {
	u.rows.release()
	u.place.release()
}

// store runs the file's transaction when it is its turn.
func (u *upload) store(ctx context.Context, work func() error) error {
	return inTurn(ctx, u.ownStoring, func() error { return inTurn(ctx, u.allStoring, work) })
}

func inTurn(ctx context.Context, places chan struct{}, work func() error) error {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
