package worker

import (
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"github.com/transitdb/transit/activities"
	"github.com/transitdb/transit/schemas"
	"github.com/transitdb/transit/workflows"
)

// WorkflowRegistry is a worker, a test environment or a history replayer.
type WorkflowRegistry interface {
	RegisterWorkflowWithOptions(definition any, options workflow.RegisterOptions)
}

// Registry is a worker or a test environment.
type Registry interface {
	WorkflowRegistry
	RegisterActivityWithOptions(definition any, options activity.RegisterOptions)
}

// RegisterWorkflows gives each workflow its durable name.
func RegisterWorkflows(r WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(workflows.Batch, workflow.RegisterOptions{Name: schemas.BatchWorkflow})
	r.RegisterWorkflowWithOptions(workflows.Operations, workflow.RegisterOptions{Name: schemas.OperationsWorkflow})
	r.RegisterWorkflowWithOptions(workflows.DailyReconciliation, workflow.RegisterOptions{Name: schemas.DailyWorkflow})
	r.RegisterWorkflowWithOptions(workflows.Retention, workflow.RegisterOptions{Name: schemas.RetentionWorkflow})
	r.RegisterWorkflowWithOptions(workflows.CheckConsumers, workflow.RegisterOptions{Name: schemas.CheckWorkflow})
	r.RegisterWorkflowWithOptions(workflows.Patrol, workflow.RegisterOptions{Name: schemas.PatrolWorkflow})
	r.RegisterWorkflowWithOptions(workflows.TestAlertChannel, workflow.RegisterOptions{Name: schemas.TestChannelWorkflow})
}

// Register gives each workflow and activity its durable name.
func Register(r Registry, a *activities.Activities) {
	RegisterWorkflows(r)
	register(r, schemas.PlanActivity, a.Plan)
	register(r, schemas.ValidateActivity, a.Validate)
	register(r, schemas.DispatchActivity, a.Dispatch)
	register(r, schemas.VerifyActivity, a.Verify)
	register(r, schemas.ReconcileActivity, a.Reconcile)
	register(r, schemas.ReplayActivity, a.Replay)
	register(r, schemas.DueDaysActivity, a.DueDays)
	register(r, schemas.ReconcileDayActivity, a.ReconcileDay)
	register(r, schemas.CheckActivity, a.Check)
	register(r, schemas.PlanRetentionActivity, a.PlanRetention)
	register(r, schemas.RetireDayActivity, a.RetireDay)
	register(r, schemas.TrimActivity, a.Trim)
	register(r, schemas.SaveRetentionActivity, a.SaveRetentionReport)
}
