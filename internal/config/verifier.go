package config

import "cmp"

// Verifier is a service that says whether records are true.
type Verifier struct {
	Filter   `yaml:",inline"`
	Endpoint `yaml:",inline"`

	When VerifyWhen `json:"when" yaml:"when"`
	// Deferrable lets a verifier that runs before dispatch run after it during a surge.
	Deferrable bool `json:"deferrable,omitempty" yaml:"deferrable,omitempty"`
	// Delay is the wait before the first question.
	Delay Duration `json:"delay" yaml:"delay"`
	// Deadline is how long after the first question a record may stay pending before it is unverified.
	Deadline  Duration `json:"deadline"   yaml:"deadline"`
	BatchSize int      `json:"batch_size" yaml:"batch_size"`
}

// VerifyWhen places verification after or before dispatch.
type VerifyWhen string

// The places.
const (
	AfterDispatch  VerifyWhen = "after"
	BeforeDispatch VerifyWhen = "before"
)

func (c *Config) prepareVerifier(v *Verifier) error {
	v.Deadline = cmp.Or(v.Deadline, Duration(day))
	v.BatchSize = cmp.Or(v.BatchSize, 500)
	return cmp.Or(checkBatchSize(v.BatchSize), choose("when", &v.When, AfterDispatch, BeforeDispatch), c.checkFilter(v.Filter), v.prepare())
}

// GatesOf lists the verifiers whose verdict a consumer waits for, on a source's records of an event type.
func (c *Config) GatesOf(consumer Consumer, sourceSys, eventType string) []string {
	gates := []string{}
	for _, name := range Names(c.Verifiers) {
		v := c.Verifiers[name]
		before := v.When == BeforeDispatch && (!v.Deferrable || !c.Surging)
		if v.Takes(sourceSys, eventType) && (before || consumer.VerifiedOnly) {
			gates = append(gates, name)
		}
	}
	return gates
}
