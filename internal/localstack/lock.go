package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/transitdb/transit/internal/clock"
)

const lockRetryInterval = 50 * time.Millisecond

var errLocked = errors.New("locked by another process")

// fileLock is an exclusive flock. The kernel drops it when the last process that has
// its file open ends, so a crash leaves nothing stale, and a child can inherit it.
type fileLock struct {
	file     *os.File
	released sync.Once
}

// tryLock takes the lock at path, or fails with errLocked.
func tryLock(path string) (*fileLock, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open a lock: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &fileLock{file: file}, nil
}

// awaitLock takes the lock at path as soon as it is free.
func awaitLock(ctx context.Context, path string) (*fileLock, error) {
	for {
		lock, err := tryLock(path)
		if !errors.Is(err, errLocked) {
			return lock, err
		}
		if !clock.Sleep(ctx, lockRetryInterval) {
			return nil, fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}

func (l *fileLock) release() {
	l.released.Do(func() {
		// Closing is not enough: a child that is being forked just now shares the descriptor.
		_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
		_ = l.file.Close()
	})
}
