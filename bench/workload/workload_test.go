package workload

import (
	"bytes"
	"compress/flate"
	"encoding/csv"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBatchesCoverTheSpanAndRepeat(t *testing.T) {
	span := Span{First: 5, Count: 25}
	batches := Orders.Batches(span, 10)
	require.Len(t, batches, 3)
	assert.Equal(t, Span{First: 25, Count: 5}, batches[2].Span)
	assert.Equal(t, span, SpanOf(batches))
	assert.Equal(t, batches[2].Body, Orders.Batches(span, 10)[2].Body)
}

func TestRenumberedChangesOnlyTheKeys(t *testing.T) {
	batch := PaymentsJSONL.Batches(Span{First: 5, Count: 3}, 3)[0]
	want := batch.Body
	for i := range 3 {
		want = bytes.Replace(want, []byte(Key(5+i)), []byte(Key(70+i)), 1)
	}
	renumbered := batch.Renumbered(70)
	assert.Equal(t, Span{First: 70, Count: 3}, renumbered.Span)
	assert.Equal(t, want, renumbered.Body)
	assert.Contains(t, string(batch.Body), Key(5))
}

func TestPeersGetWholePayloads(t *testing.T) {
	for size, format := range map[int]Format{OrderBytes: Orders, LargeOrderBytes: LargeOrders, 300: PaymentsJSONL} {
		serial := 0
		for key, payload := range format.Batches(Span{Count: 50}, 50)[0].Records() {
			require.Equal(t, Key(serial), string(key))
			require.True(t, json.Valid(payload))
			require.InEpsilon(t, size, len(payload), 0.35)
			serial++
		}
		require.Equal(t, 50, serial)
	}
}

func TestOrdersAreRealistic(t *testing.T) {
	const count = 2000
	batch := Orders.Batches(Span{Count: count}, count)[0]
	next := 0
	for key, payload := range batch.Records() {
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(payload, &members))
		require.Len(t, members, 24)
		serial, ok := SerialOf(key)
		require.True(t, ok)
		require.Equal(t, next, serial)
		next++
	}
	assert.Equal(t, count, next)

	var compressed bytes.Buffer
	compressor, _ := flate.NewWriter(&compressed, flate.BestSpeed)
	_, _ = compressor.Write(batch.Body)
	require.NoError(t, compressor.Close())
	assert.Greater(t, compressed.Len(), len(batch.Body)/3, "the records compress too well")
}

func TestPaymentsAreTheSameInBothForms(t *testing.T) {
	span := Span{Count: 100}
	asCSV, asJSON := PaymentsCSV.Batches(span, span.Count)[0].Body, PaymentsJSONL.Batches(span, span.Count)[0].Body
	assert.InDelta(t, 300, (len(asCSV)+len(asJSON))/2/span.Count, 30)

	rows, err := csv.NewReader(bytes.NewReader(asCSV)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+span.Count)
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	for _, row := range rows[1:] {
		var members map[string]json.RawMessage
		require.NoError(t, decoder.Decode(&members))
		for column, name := range rows[0] {
			require.Equal(t, row[column], string(bytes.Trim(members[name], `"`)))
		}
	}
}
