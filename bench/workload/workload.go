// Package workload makes the records that every side of a comparison is given.
// A record depends on nothing but its serial number, so each run sees the same bytes.
package workload

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/transitdb/transit/schemas"
)

// Source is the system that all records come from.
const Source = "shop"

// Span is a run of serial numbers.
type Span struct{ First, Count int }

// End is the first serial number after the span.
func (s Span) End() int { return s.First + s.Count }

// Serials yields the span's numbers in order.
func (s Span) Serials() iter.Seq[int] {
	return func(yield func(int) bool) {
		for serial := s.First; serial < s.End(); serial++ {
			if !yield(serial) {
				return
			}
		}
	}
}

// Split cuts the span into parts of at most size.
func (s Span) Split(size int) (parts []Span) {
	for first := s.First; first < s.End(); first += size {
		parts = append(parts, Span{first, min(size, s.End()-first)})
	}
	return parts
}

// Ref names the batch that holds the span.
func (s Span) Ref() schemas.BatchRef {
	return schemas.BatchRef{SourceSys: Source, BatchID: fmt.Sprintf("B%09d", s.First)}
}

// Format is a kind of record, written one to a line.
type Format struct {
	// RecordSize is for descriptions.
	RecordSize string
	Options    schemas.FileOptions

	header    string
	appendRow func(line []byte, serial int) []byte
	// split is set for the formats that peers are given.
	split func(line []byte) (key, payload []byte)
}

// Batch is one submission.
type Batch struct {
	Span
	Format

	Body []byte
}

// Records yields the key and the payload of each record. It only slices the body, so a peer pays nothing for parsing.
func (b Batch) Records() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, payload []byte) bool) {
		for line := range bytes.Lines(b.Body) {
			if !yield(b.split(line[:len(line)-1])) {
				return
			}
		}
	}
}

// Batches writes a span's records into batches of size.
func (f Format) Batches(span Span, size int) (batches []Batch) {
	var body []byte
	for _, part := range span.Split(size) {
		body = append(body[:0], f.header...)
		for serial := range part.Serials() {
			body = append(f.appendRow(body, serial), '\n')
		}
		batches = append(batches, Batch{part, f, bytes.Clone(body)})
	}
	return batches
}

// Renumbered is the same records under the keys from first on, at far less cost than making new ones.
// It needs each line to have its key in the same place, as JSON Lines do.
func (b Batch) Renumbered(first int) Batch {
	place := bytes.Index(b.Body, []byte(Key(b.First)))
	b.First, b.Body = first, bytes.Clone(b.Body)
	serial := first
	for line := range bytes.Lines(b.Body) {
		copy(line[place:], Key(serial))
		serial++
	}
	return b
}

// WriteFile writes a span's records to a file, without holding them in memory.
func (f Format) WriteFile(path string, span Span) error {
	return writeFile(path, func(out *bufio.Writer) error {
		_, err := out.WriteString(f.header)
		var line []byte
		for serial := span.First; serial < span.End() && err == nil; serial++ {
			line = append(f.appendRow(line[:0], serial), '\n')
			_, err = out.Write(line)
		}
		return err
	})
}

// SpanOf is the span that consecutive batches cover together.
func SpanOf(batches []Batch) Span {
	return Span{batches[0].First, batches[len(batches)-1].End() - batches[0].First}
}

// writeFile syncs, so that the kernel does not write the file back during a timed run.
func writeFile(path string, write func(*bufio.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(out), out.Flush(), file.Sync(), file.Close())
}
