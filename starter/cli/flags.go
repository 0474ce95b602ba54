package cli

import (
	"os/user"

	"github.com/spf13/cobra"

	"github.com/transitdb/transit/schemas"
)

// whoAmI is recorded in the audit log, beside the token's name.
func whoAmI() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return "unknown"
}

func batchFlags(cmd *cobra.Command, source, batch *string) {
	cmd.Flags().StringVar(source, "source", "", "the source `system`")
	cmd.Flags().StringVar(batch, "batch", "", "the batch's `id`")
}

func rangeFlags(cmd *cobra.Command, selection *schemas.Selection) {
	batchFlags(cmd, &selection.SourceSys, &selection.BatchID)
	flags := cmd.Flags()
	flags.StringVar(&selection.FromBatch, "from-batch", "", "the first `id` of a range of batches")
	flags.StringVar(&selection.ToBatch, "to-batch", "", "the last `id` of a range of batches")
	flags.StringVar(&selection.Since, "since", "", "only what arrived from this `time` on: a time, a date, or an age such as 2h")
	flags.StringVar(&selection.Until, "until", "", "only what arrived before this `time`")
}

func selectionFlags(cmd *cobra.Command, selection *schemas.Selection, byConsumer bool) {
	rangeFlags(cmd, selection)
	cmd.Flags().StringVar(&selection.Cause, "cause", "", "only those whose cause holds this `text`")
	cmd.Flags().StringVar(&selection.BizID, "biz-id", "", "only the record with this `key`")
	if byConsumer {
		cmd.Flags().StringVar(&selection.Consumer, "consumer", "", "only this consumer's `name`")
	}
}

func noteFlags(cmd *cobra.Command, operator, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit log")
	cmd.Flags().StringVar(operator, "operator", whoAmI(), "who, for the audit log")
}

// narrowingFlags each pick less than everything.
var narrowingFlags = []string{"source", "batch", "from-batch", "to-batch", "since", "until", "cause", "biz-id", "consumer", "verifier"}

// refuseEmptyFlags keeps an unset shell variable from widening an action to everything. Actions are the commands that take a reason.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) error {
	flags := cmd.Flags()
	if flags.Lookup("reason") == nil {
		return nil
	}
	for _, name := range narrowingFlags {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return usageError("--" + name + " is empty: give it a value, or leave it out")
		}
	}
	return nil
}

func pageFlags(cmd *cobra.Command, page *schemas.Page) {
	cmd.Flags().IntVar(&page.Limit, "limit", 50, "how many to list, up to 5000")
	cmd.Flags().StringVar(&page.Cursor, "cursor", "", "go on from where an earlier listing ended")
}

func fileFlags(cmd *cobra.Command, options *schemas.FileOptions) {
	flags := cmd.Flags()
	flags.StringVar(&options.EventType, "event-type", "", "read each row as a bare payload of this `type`")
	flags.StringVar(&options.SchemaVersion, "schema-version", "", "the schema's `version`, if the event type has several")
	flags.StringVar(&options.Format, "format", "", "jsonl, json, csv, tsv or xlsx (default: by content)")
	flags.StringVar(&options.Encoding, "encoding", "", "the text's `encoding`, such as gbk or latin1 (default UTF-8)")
	flags.StringVar(&options.Profile, "profile", "", "read the file with this configured `profile`")
}

func required(cmd *cobra.Command, flags ...string) *cobra.Command {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
	return cmd
}
