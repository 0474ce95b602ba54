package worker

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/transitdb/transit/internal/store"
	"github.com/transitdb/transit/schemas"
)

const (
	// lostAfter is how long a running batch may be without an open workflow.
	lostAfter = 5 * time.Second
	// recheckStanding is how soon the schedules and the operations workflow come back if Temporal has lost them.
	recheckStanding = time.Minute
)

// keeper keeps Temporal in step with Postgres, even if Temporal has been wiped.
type keeper struct {
	store    *store.Store
	temporal client.Client
	log      *zap.Logger

	keptVersion int64
	keptAt      time.Time
}

func (k *keeper) keepStandingWork(ctx context.Context) error {
	cfg, err := k.store.Config(ctx)
	if err != nil || (cfg.Version == k.keptVersion && time.Since(k.keptAt) < recheckStanding) {
		return err
	}
	_, err = k.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: schemas.OperationsID, TaskQueue: schemas.TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            "Takes replay signals for batches whose workflow has closed",
	}, schemas.OperationsWorkflow)
	for _, s := range schedules(cfg) {
		err = errors.Join(err, s.keep(ctx, k.temporal.ScheduleClient(), cfg.Timezone))
	}
	if err == nil {
		k.keptVersion, k.keptAt = cfg.Version, time.Now()
	}
	return err
}

func (k *keeper) freeLapsed(ctx context.Context) error { return k.store.FreeAllLapsed(ctx, "") }

// restartLost wakes the running batches whose workflow was terminated, or lost with Temporal's database.
// The listing may lag, but a signal to a workflow that is open after all does no harm.
func (k *keeper) restartLost(ctx context.Context) error {
	batches, err := k.store.BatchesNeedingWorkflow(ctx, lostAfter)
	if err != nil || len(batches) == 0 {
		return err
	}
	open := map[string]bool{}
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "WorkflowType = '" + schemas.BatchWorkflow + "' AND ExecutionStatus = 'Running'", PageSize: 1000,
	}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := k.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, execution := range page.GetExecutions() {
			open[execution.GetExecution().GetWorkflowId()] = true
		}
		request.NextPageToken = page.GetNextPageToken()
	}

	var lost []int64
	for _, batch := range batches {
		if !open[batch.WorkflowID()] {
			k.log.Warn("restarting a batch that has no open workflow", zap.String("source_sys", batch.SourceSys), zap.String("batch_id", batch.BatchID))
			lost = append(lost, batch.Key)
		}
	}
	return k.store.Wake(ctx, lost)
}
