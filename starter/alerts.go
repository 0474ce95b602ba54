package starter

import (
	"context"
	"net/http"

	"github.com/transitdb/transit/internal/config"
	"github.com/transitdb/transit/internal/metrics"
	"github.com/transitdb/transit/schemas"
)

// resolvedListed is how many recovered alerts are listed.
const resolvedListed = 100

// Alerts lists the open alerts: the critical ones first, and then the oldest.
func (s *Service) Alerts(ctx context.Context) ([]schemas.Alert, error) {
	return s.store.OpenAlerts(ctx)
}

// ResolvedAlerts lists the alerts that recovered last.
func (s *Service) ResolvedAlerts(ctx context.Context) ([]schemas.Alert, error) {
	return s.store.ResolvedAlerts(ctx, resolvedListed)
}

// TestChannel has a worker send a channel a test message.
func (s *Service) TestChannel(ctx context.Context, name string) (schemas.Check, error) {
	cfg, err := s.store.Config(ctx)
	if err != nil {
		return schemas.Check{}, err
	}
	if _, err := config.Find("channel", cfg.Alerts.Channels, name); err != nil {
		return schemas.Check{}, err
	}
	if err := s.requireWorker(ctx); err != nil {
		return schemas.Check{}, err
	}
	return runErrand[schemas.Check](ctx, s, errand{schemas.TestChannelWorkflow, schemas.PatrolQueue, "alert-test", checkTimeout}, name)
}

// Metrics serves this process's metrics, and those of the whole deployment.
func (s *Service) Metrics() http.Handler {
	return metrics.Handler(s.store, metrics.Deployment(s.store, s.temporal, s.log))
}
