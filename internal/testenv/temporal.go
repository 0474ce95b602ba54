package testenv

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/transitdb/transit/internal/localstack"
)

var sharedTemporal = shared("temporal", func(dir string) (*localstack.Temporal, error) {
	return localstack.StartTemporal(context.Background(), localstack.TemporalOptions{Dir: dir, Notices: os.Stderr})
})

// TemporalTarget is where a test's Temporal clients connect.
type TemporalTarget struct {
	Address   string
	Namespace string
	UIURL     string
}

// Temporal returns a new namespace that has Transit's search attributes and is ready for workflows.
func Temporal(t testing.TB) TemporalTarget {
	t.Helper()
	temporal := sharedTemporal(t)
	namespace := freshName()
	require.NoError(t, temporal.CreateNamespace(t.Context(), namespace))
	// Or the patrols of every test so far would all start at each full minute.
	t.Cleanup(func() { assert.NoError(t, temporal.RetireNamespace(context.Background(), namespace)) })
	return TemporalTarget{Address: temporal.Address, Namespace: namespace, UIURL: temporal.UIURL}
}
