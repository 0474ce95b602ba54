package starter

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/transitdb/transit/schemas"
)

func TestFilesShareTheRowsOfAServer(t *testing.T) {
	t.Parallel()
	all := newBulkheads(16)
	hold := func(source string, rows int) (*upload, error) {
		place, err := all.beginUpload(source)
		require.NoError(t, err)
		return place, place.holdRows(rows)
	}
	first, err := hold("a", schemas.MaxSubmissionRows)
	require.NoError(t, err, "the largest file fits")
	_, err = hold("a", 10_000)
	assert.ErrorContains(t, err, "half as many from one source")
	_, err = hold("a", 100)
	assert.NoError(t, err, "a small file always fits")
	_, err = hold("b", schemas.MaxSubmissionRows)
	assert.NoError(t, err)
	_, err = hold("c", 10_000)
	assert.Error(t, err)
	first.end()
	_, err = hold("c", schemas.MaxSubmissionRows)
	assert.NoError(t, err)
}

func TestCallsAreReadWholeWithinTheirShare(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, 1, 4096, 4097, 100_000, schemas.MaxCallBytes, schemas.MaxCallBytes + 1} {
		for _, declared := range []int64{int64(size), -1} {
			sent, memory := bytes.Repeat([]byte("x"), size), newQuota(schemas.MaxHeldCallBytes, "bytes").shareOf("a")
			text, err := readCall(bytes.NewReader(sent), declared, &memory)
			if size > schemas.MaxCallBytes {
				assert.ErrorContains(t, err, "submit more as a batch")
				continue
			}
			require.NoError(t, err)
			assert.True(t, bytes.Equal(sent, text), "%d bytes, declared as %d", size, declared)
			assert.GreaterOrEqual(t, memory.size, size)
		}
	}
	memory, body := newQuota(1000, "bytes").shareOf("a"), strings.NewReader(strings.Repeat("x", 600))
	_, err := readCall(body, body.Size(), &memory)
	assert.ErrorContains(t, err, "send it again")
	assert.Equal(t, 600, body.Len(), "it is refused unread")
}
