package results

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"
)

// PrintTable prints the goals of those named scenarios that have results.
func (f *File) PrintTable(out io.Writer, names []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNAME\tMEASURED\tTARGET\tRESULT\tFROM")
	for _, name := range names {
		for _, goal := range f.Scenarios[name].Goals {
			target, result := fmt.Sprint(goal.Bound, " ", goal.Target), "MISSED"
			if goal.Bound == "" {
				target, result = "none", ""
			} else if goal.Met {
				result = "met"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", goal.Name, Format(goal.Value), target, result, goal.From)
		}
	}
	return table.Flush()
}

// Round keeps three decimals, which is more than any figure repeats to.
func Round(value float64) float64 { return math.Round(value*1000) / 1000 }

// Format writes a figure for a person to read.
func Format(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
