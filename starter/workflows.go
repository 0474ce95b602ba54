package starter

import (
	"context"
	"crypto/rand"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/transitdb/transit/schemas"
)

// errand is a workflow that a caller waits for.
type errand struct {
	workflow, queue string
	// purpose starts its id.
	purpose string
	// timeout bounds both the workflow and the wait, unless it is 0.
	timeout time.Duration
}

func runErrand[Result any](ctx context.Context, s *Service, e errand, args ...any) (result Result, err error) {
	if e.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.timeout)
		defer cancel()
	}
	options := client.StartWorkflowOptions{ID: e.purpose + "/" + rand.Text()[:8], TaskQueue: e.queue, WorkflowExecutionTimeout: e.timeout}
	run, err := s.temporal.ExecuteWorkflow(ctx, options, e.workflow, args...)
	if err == nil {
		err = run.Get(ctx, &result)
	}
	return result, err
}

func (s *Service) checkFromWorker(ctx context.Context, consumers []string, timeout time.Duration) ([]schemas.Check, error) {
	return runErrand[[]schemas.Check](ctx, s, errand{schemas.CheckWorkflow, schemas.TaskQueue, "check", timeout}, consumers)
}

// requireWorker refuses unless a worker has lately been seen to run a workflow.
func (s *Service) requireWorker(ctx context.Context) error {
	if seen := s.workerSeen.Load(); seen != nil && time.Since(*seen) < workerTimeout {
		return nil
	}
	if _, err := s.checkFromWorker(ctx, nil, workerTimeout); err != nil {
		return schemas.Refuse(schemas.Stale, "no worker answered within %s: run `transit doctor`", workerTimeout)
	}
	s.workerSeen.Store(new(time.Now()))
	return nil
}
