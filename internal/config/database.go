package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/transitdb/transit/schemas"
)

// Database is a consumer that takes records as rows of a Postgres or MySQL table.
type Database struct {
	URL Template `json:"url" yaml:"url"`
	// Table is "table" or "schema.table", without quotes.
	Table     string `json:"table"                yaml:"table"`
	BatchSize int    `json:"batch_size,omitempty" yaml:"batch_size,omitempty"`
	// Timeout bounds one write.
	Timeout Duration `json:"timeout,omitempty" yaml:"timeout,omitempty"`
	// Columns says what goes into each column. Without it, columns named after RecordParts are written.
	Columns map[string]RecordPart `json:"columns,omitempty" yaml:"columns,omitempty"`
	// EvidenceQuery takes source_sys and batch_id, and returns biz_id, amount and currency.
	EvidenceQuery string `json:"evidence_query,omitempty" yaml:"evidence_query,omitempty"`

	// Zone is the configuration's timezone, in which times without an offset are read and written. Nil is UTC.
	Zone *time.Location `json:"-" yaml:"-"`
}

const (
	// defaultRowsPerWrite spreads the cost of a transaction thinly, and keeps it to a few megabytes.
	defaultRowsPerWrite = 1000
	// maxSQLNameBytes is where Postgres would silently cut a name.
	maxSQLNameBytes = 63
)

// prepare fills in defaults, and names the first bad setting.
func (d *Database) prepare() error {
	d.BatchSize = cmp.Or(d.BatchSize, defaultRowsPerWrite)
	d.Timeout = cmp.Or(d.Timeout, Duration(schemas.AnswerTimeout))
	if d.URL == "" {
		return errors.New("url: is required")
	}
	return cmp.Or(checkTable(d.Table), checkBatchSize(d.BatchSize), checkColumns(d.Columns))
}

// TablePath is the table's name, after its schema's if that is given.
func (d Database) TablePath() []string { return strings.Split(d.Table, ".") }

func checkTable(table string) error {
	if path := strings.Split(table, "."); len(path) > 2 || slices.ContainsFunc(path, isBadSQLName) {
		return fmt.Errorf("table: %q must be written as table or schema.table, each of 1 to %d bytes", table, maxSQLNameBytes)
	}
	return nil
}

func isBadSQLName(name string) bool {
	return name == "" || len(name) > maxSQLNameBytes || strings.ContainsRune(name, 0)
}

func checkColumns(columns map[string]RecordPart) error {
	identified := len(columns) == 0
	for _, name := range Names(columns) {
		part := columns[name]
		if isBadSQLName(name) {
			return fmt.Errorf("columns: %q must be a name of 1 to %d bytes", name, maxSQLNameBytes)
		}
		if _, isField := part.PayloadField(); !isField && !slices.Contains(RecordParts, part) {
			return fmt.Errorf("columns.%s: %q must be payload.<field> or one of %v", name, part, RecordParts)
		}
		identified = identified || part == PartID || part == PartBizID
	}
	if !identified {
		return errors.New("columns: one must take id or biz_id, or a record sent twice could not be recognised")
	}
	return nil
}

// RecordPart names what of a record goes into a column: one of RecordParts, or payload.<field>.
type RecordPart string

// The parts that every record has.
const (
	PartID            RecordPart = "id"
	PartSourceSys     RecordPart = "source_sys"
	PartBizID         RecordPart = "biz_id"
	PartBatchID       RecordPart = "batch_id"
	PartEventType     RecordPart = "event_type"
	PartSchemaVersion RecordPart = "schema_version"
	PartPayload       RecordPart = "payload"
	PartAmount        RecordPart = "amount"
	PartCurrency      RecordPart = "currency"
	PartOccurredAt    RecordPart = "occurred_at"
)

// RecordParts lists the parts that every record has, in the order of the recommended table.
var RecordParts = []RecordPart{
	PartID, PartSourceSys, PartBizID, PartBatchID, PartEventType, PartSchemaVersion,
	PartAmount, PartCurrency, PartOccurredAt, PartPayload,
}

// PayloadField is the field that a payload.<field> names.
func (p RecordPart) PayloadField() (field string, ok bool) {
	field, ok = strings.CutPrefix(string(p), "payload.")
	return field, ok && field != ""
}
