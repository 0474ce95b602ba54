package checker

import (
	"fmt"
	"time"
)

// Traffic is how much has happened.
type Traffic struct {
	// Records were acknowledged. Of the Deliveries, Repeats brought an id that the consumer had already.
	Records, Deliveries, Repeats int
}

// Traffic counts it.
func (j *Journal) Traffic() Traffic {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Traffic{len(j.acknowledged), j.turns + j.repeats, j.repeats}
}

// Unanswered names a producer that still waits for the answer to a submission that it began before a time, or is empty.
func (j *Journal) Unanswered(before time.Time) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	for producer, since := range j.waiting {
		if since.Before(before) {
			return "an answer to " + producer
		}
	}
	return ""
}

// Awaited names one of the first so many acknowledged records that a waking consumer has yet to see, or is empty.
func (j *Journal) Awaited(records int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, w := range j.witnesses {
		for ; !w.Sleeps && w.caughtUp < records; w.caughtUp++ {
			if key := j.acknowledged[w.caughtUp]; w.takes(key.Source) && w.byKey[key] == nil {
				return fmt.Sprintf("%s at %s", key, w.Name)
			}
		}
	}
	return ""
}
