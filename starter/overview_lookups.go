package starter

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/transitdb/transit/internal/store"
	"github.com/transitdb/transit/schemas"
)

// glanceDays shows a whole month on one page.
const glanceDays = 31

// SearchBatches lists the batches that a search picks, newest first.
func (s *Service) SearchBatches(ctx context.Context, search schemas.BatchSearch, page schemas.Page) (schemas.List[schemas.Status], error) {
	_, scope, err := s.scopeOf(ctx, schemas.Selection{SourceSys: search.SourceSys})
	if err != nil {
		return schemas.List[schemas.Status]{}, err
	}
	return s.store.SearchBatches(ctx, scope, search.Part, search.State, page)
}

// BatchDetail gives a batch's status, its bridge as it stands, and where to see its workflow.
func (s *Service) BatchDetail(ctx context.Context, ref schemas.BatchRef) (detail schemas.BatchDetail, err error) {
	batch, err := s.store.FindBatch(ctx, ref)
	if err != nil {
		return detail, err
	}
	if s.options.TemporalUI != "" {
		detail.WorkflowURL = s.options.TemporalUI + "/" + url.PathEscape(ref.WorkflowID())
	}
	var statusErr, bridgeErr error
	detail.Status, statusErr = s.store.Status(ctx, batch)
	detail.Bridge, bridgeErr = s.store.LiveBridge(ctx, batch)
	return detail, cmp.Or(statusErr, bridgeErr)
}

// Days lists a month of business days, newest first, from the day in the cursor or else from today.
func (s *Service) Days(ctx context.Context, cursor string) (list schemas.List[schemas.DayGlance], err error) {
	cfg, err := s.store.Config(ctx)
	if err != nil {
		return list, err
	}
	last, err := store.DayOf(cmp.Or(cursor, time.Now().In(cfg.Zone).Format(time.DateOnly)), time.UTC)
	if err != nil {
		return list, err
	}
	days := make([]string, glanceDays+1)
	for i := range days {
		days[i] = last.From.AddDate(0, 0, -i).Format(time.DateOnly)
	}
	list.Items, err = s.store.DayGlances(ctx, days[:glanceDays], cfg.Zone)
	list.Next = days[glanceDays]
	return list, err
}
