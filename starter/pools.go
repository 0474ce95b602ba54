package starter

import (
	"context"
	"strings"

	"github.com/transitdb/transit/internal/config"
	"github.com/transitdb/transit/internal/store"
	"github.com/transitdb/transit/schemas"
)

// DeadGroups sums up the dead pool by cause.
func (s *Service) DeadGroups(ctx context.Context, selection schemas.Selection, extent schemas.Extent) ([]schemas.Group, error) {
	_, scope, err := s.scopeOf(ctx, selection)
	if err != nil {
		return nil, err
	}
	return s.store.DeadGroups(ctx, scope, extent)
}

// DeadRecords lists the dead pool.
func (s *Service) DeadRecords(ctx context.Context, selection schemas.Selection, page schemas.Page) (schemas.List[schemas.DeadRecord], error) {
	_, scope, err := s.scopeOf(ctx, selection)
	if err != nil {
		return schemas.List[schemas.DeadRecord]{}, err
	}
	return s.store.DeadRecords(ctx, scope, page)
}

// ResolveDead closes dead records without delivering them.
func (s *Service) ResolveDead(ctx context.Context, caller schemas.Caller, request schemas.PoolRequest) (schemas.Resolution, error) {
	cfg, scope, err := s.scopeOf(ctx, request.Selection)
	if err != nil {
		return schemas.Resolution{}, err
	}
	unknown, err := s.store.DeadWithOutcomeUnknown(ctx, scope)
	if err != nil {
		return schemas.Resolution{}, err
	}
	result, err := s.resolve(request,
		func() ([]schemas.Group, error) { return s.store.DeadGroups(ctx, scope, schemas.WholePool) },
		func() (schemas.Tally, error) {
			return s.store.ResolveDead(ctx, cfg, scope, actionOf(caller, request.Note))
		})
	result.OutcomeUnknown = unknown
	return result, err
}

// resolve carries out an action that cannot be undone, or previews it.
func (s *Service) resolve(request schemas.PoolRequest, preview func() ([]schemas.Group, error), act func() (schemas.Tally, error)) (schemas.Resolution, error) {
	result := schemas.Resolution{DryRun: request.DryRun}
	if request.DryRun {
		groups, err := preview()
		for _, group := range groups {
			result.Tally = result.Plus(group.Tally)
		}
		return result, err
	}
	if request.IsEmpty() && request.ID == 0 {
		return result, schemas.Refuse(schemas.Invalid, "name what to resolve: a biz_id, a batch, a source or a cause")
	}
	err := requireReason(request.Note)
	if err == nil {
		defer s.waker.Nudge()
		result.Tally, err = act()
	}
	return result, err
}

func requireReason(note schemas.Note) error {
	if strings.TrimSpace(note.Reason) == "" {
		return schemas.Refuse(schemas.Invalid, "give a reason: it is kept in the audit log")
	}
	return nil
}

// problemScope picks unresolved problems with an outcome, or with none named, all.
// Possible repeats go with conflicts, since they are resolved in the same two ways.
func (s *Service) problemScope(ctx context.Context, selection schemas.Selection, outcome schemas.Outcome, id schemas.ID) (*config.Config, store.ProblemScope, error) {
	outcomes := []schemas.Outcome{outcome}
	switch outcome {
	case "":
		outcomes = []schemas.Outcome{schemas.Rejected, schemas.Conflict, schemas.Duplicate}
	case schemas.Conflict:
		outcomes = append(outcomes, schemas.Duplicate)
	default:
	}
	cfg, scope, err := s.scopeOf(ctx, selection)
	return cfg, store.ProblemScope{Scope: scope, Outcomes: outcomes, ID: id}, err
}

// ProblemGroups sums up unresolved rejects or conflicts by cause.
func (s *Service) ProblemGroups(ctx context.Context, selection schemas.Selection, outcome schemas.Outcome, extent schemas.Extent) ([]schemas.Group, error) {
	_, scope, err := s.problemScope(ctx, selection, outcome, 0)
	if err != nil {
		return nil, err
	}
	return s.store.ProblemGroups(ctx, scope, extent)
}

// Problems lists unresolved rejects or conflicts, with their rows.
func (s *Service) Problems(ctx context.Context, selection schemas.Selection, outcome schemas.Outcome, page schemas.Page) (schemas.List[schemas.KeptProblem], error) {
	_, scope, err := s.problemScope(ctx, selection, outcome, 0)
	if err != nil {
		return schemas.List[schemas.KeptProblem]{}, err
	}
	rows, err := s.store.Problems(ctx, scope, page)
	problems := schemas.List[schemas.KeptProblem]{Items: make([]schemas.KeptProblem, len(rows.Items)), Next: rows.Next}
	for i, row := range rows.Items {
		problems.Items[i] = row.KeptProblem
	}
	return problems, err
}

// DiscardProblems closes rejects or conflicts for good.
func (s *Service) DiscardProblems(ctx context.Context, caller schemas.Caller, outcome schemas.Outcome, request schemas.PoolRequest) (schemas.Resolution, error) {
	_, scope, err := s.problemScope(ctx, request.Selection, outcome, request.ID)
	if err != nil {
		return schemas.Resolution{}, err
	}
	return s.resolve(request,
		func() ([]schemas.Group, error) { return s.store.ProblemGroups(ctx, scope, schemas.WholePool) },
		func() (schemas.Tally, error) {
			return s.store.DiscardProblems(ctx, scope, actionOf(caller, request.Note))
		})
}
