package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/transitdb/transit/internal/config"
	"github.com/transitdb/transit/schemas"
)

// schedule is a Temporal Schedule that the worker keeps in step with the configuration.
type schedule struct {
	id, workflow, taskQueue string
	args                    []any
	purpose, cron           string
	// timeout ends a run that hangs, which would otherwise hold up every later one.
	timeout time.Duration
}

// schedules ends with the patrol, which would report any that did not exist yet.
func schedules(cfg *config.Config) []schedule {
	return []schedule{{
		id: schemas.RetentionSchedule, workflow: schemas.RetentionWorkflow, taskQueue: schemas.TaskQueue,
		purpose: "Archives old records", cron: cfg.Retention.Schedule, timeout: 20 * time.Hour,
	}, {
		id: schemas.DailySchedule, workflow: schemas.DailyWorkflow, taskQueue: schemas.TaskQueue, args: []any{schemas.DayTask{}},
		purpose: "Reconciles the previous business day", cron: cfg.Reconciliation.Schedule, timeout: 12 * time.Hour,
	}, patrolSchedule}
}

// keep changes only the times and the action of a schedule that exists, so an operator's pause stays.
func (s schedule) keep(ctx context.Context, schedules client.ScheduleClient, timezone string) error {
	spec := client.ScheduleSpec{CronExpressions: []string{s.cron}, TimeZoneName: timezone}
	action := &client.ScheduleWorkflowAction{
		ID: s.id, Workflow: s.workflow, Args: s.args, TaskQueue: s.taskQueue, WorkflowExecutionTimeout: s.timeout,
		// Temporal gives the times back in another form, so this is how a change is noticed.
		StaticSummary: fmt.Sprintf("%s at `%s`, %s", s.purpose, s.cron, timezone),
	}
	_, err := schedules.Create(ctx, client.ScheduleOptions{
		ID: s.id, Spec: spec, Action: action,
		// One run does whatever is due, so at most one missed run is made up.
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE, CatchupWindow: 2 * s.timeout,
	})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return schedules.GetHandle(ctx, s.id).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			kept := input.Description.Schedule
			if current, ok := kept.Action.(*client.ScheduleWorkflowAction); ok && current.StaticSummary == action.StaticSummary {
				return nil, temporal.ErrSkipScheduleUpdate
			}
			kept.Spec, kept.Action = &spec, action
			return &client.ScheduleUpdate{Schedule: &kept}, nil
		},
	})
}
