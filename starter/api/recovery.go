package api

import (
	"context"
	"net/http"

	"github.com/transitdb/transit/schemas"
)

func (s *server) replayRoutes() {
	route(s, http.MethodPost, "/v1/replays", "Send records again", operators,
		func(ctx context.Context, in *body[schemas.ReplayRequest]) (schemas.Replay, error) {
			return s.service.Replay(ctx, callerOf(ctx), in.Body)
		})
	route(s, http.MethodGet, "/v1/replays", "List replays", viewers,
		func(ctx context.Context, in *schemas.Page) (schemas.List[schemas.Replay], error) {
			return s.service.Replays(ctx, *in)
		})
	route(s, http.MethodGet, "/v1/replays/{id}", "Read a replay's progress", viewers,
		func(ctx context.Context, in *ByID) (schemas.Replay, error) {
			return s.service.ReplayProgress(ctx, in.id())
		})
	route(s, http.MethodPost, "/v1/replays/{id}/cancel", "Cancel what is left of a replay", operators,
		func(ctx context.Context, in *requestByID[schemas.Note]) (schemas.Replay, error) {
			return s.service.CancelReplay(ctx, callerOf(ctx), in.id(), orEmpty(in.Body))
		})
}

type poolListing struct {
	schemas.Selection
	schemas.Page
}

func (s *server) poolRoutes() {
	route(s, http.MethodGet, "/v1/dead", "List dead records", viewers,
		func(ctx context.Context, in *poolListing) (schemas.List[schemas.DeadRecord], error) {
			return s.service.DeadRecords(ctx, in.Selection, in.Page)
		})
	route(s, http.MethodGet, "/v1/dead/groups", "Sum up dead records by cause", viewers,
		func(ctx context.Context, in *schemas.Selection) (schemas.List[schemas.Group], error) {
			return listOf(s.service.DeadGroups(ctx, *in, schemas.WholePool))
		})
	poolAction(s, "/v1/dead/resolve", "Close dead records without delivering them", s.service.ResolveDead)

	for pool, outcome := range map[string]schemas.Outcome{"rejects": schemas.Rejected, "conflicts": schemas.Conflict} {
		route(s, http.MethodGet, "/v1/"+pool, "List unresolved "+pool, viewers,
			func(ctx context.Context, in *poolListing) (schemas.List[schemas.KeptProblem], error) {
				return s.service.Problems(ctx, in.Selection, outcome, in.Page)
			})
		route(s, http.MethodGet, "/v1/"+pool+"/groups", "Sum up unresolved "+pool+" by cause", viewers,
			func(ctx context.Context, in *schemas.Selection) (schemas.List[schemas.Group], error) {
				return listOf(s.service.ProblemGroups(ctx, *in, outcome, schemas.WholePool))
			})
		poolAction(s, "/v1/"+pool+"/discard", "Close "+pool+" for good",
			func(ctx context.Context, caller schemas.Caller, request schemas.PoolRequest) (schemas.Resolution, error) {
				return s.service.DiscardProblems(ctx, caller, outcome, request)
			})
	}
	poolAction(s, "/v1/rejects/recheck", "Validate rejects again, and take in those that pass", s.service.RecheckRejects)
	poolAction(s, "/v1/conflicts/admit", "Accept a conflict under a new key", s.service.AdmitConflict)
}

func poolAction[Out any](s *server, path, summary string, act func(context.Context, schemas.Caller, schemas.PoolRequest) (Out, error)) {
	route(s, http.MethodPost, path, summary, operators,
		func(ctx context.Context, in *body[schemas.PoolRequest]) (Out, error) {
			return act(ctx, callerOf(ctx), in.Body)
		})
}
