package starter

import (
	"sync"

	"github.com/transitdb/transit/schemas"
)

// quota is something that a server has only so much of. One sender gets at most half.
// It refuses rather than waits: the sender can send again, and two that waited for each other's share would never end.
type quota struct {
	limit int
	// what names the unit, for a refusal.
	what string

	mu       sync.Mutex
	used     int
	bySender map[string]int
}

func newQuota(limit int, what string) *quota {
	return &quota{limit: limit, what: what, bySender: map[string]int{}}
}

// share is what one request holds of a quota.
type share struct {
	quota  *quota
	sender string
	size   int
}

func (q *quota) shareOf(sender string) share { return share{quota: q, sender: sender} }

func (s *share) growTo(size int) error {
	q, more := s.quota, size-s.size
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.used+more > q.limit || q.bySender[s.sender]+more > q.limit/2 {
		return schemas.Refuse(schemas.Busy, "a server holds %d %s at once, and half as many from one source: send it again", q.limit, q.what)
	}
	q.used += more
	q.bySender[s.sender] += more
	s.size = size
	return nil
}

func (s *share) release() {
	q := s.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used -= s.size
	if q.bySender[s.sender] -= s.size; q.bySender[s.sender] == 0 {
		delete(q.bySender, s.sender)
	}
	s.size = 0
}
