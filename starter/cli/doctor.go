package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/transitdb/transit/client"
	"github.com/transitdb/transit/schemas"
)

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the deployment, diagnose incidents, and name the next command", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks, err := get[schemas.List[schemas.Check]](cmd.Context(), a, client.PathOf("doctor"))
			a.attention = slices.ContainsFunc(checks.Items, func(c schemas.Check) bool { return !c.OK })
			return show(a, checks, err, func(schemas.List[schemas.Check]) { a.printChecks(checks.Items) })
		},
	}
}

// test has a worker try one consumer or channel.
func (a *app) test(ctx context.Context, kind, name string) error {
	check, err := post[schemas.Check](ctx, a, client.PathOf(kind, name, "test"), nil)
	a.attention = !check.OK
	return show(a, check, err, func(schemas.Check) { a.printChecks([]schemas.Check{check}) })
}

func (a *app) printChecks(checks []schemas.Check) {
	var rows [][]string
	for _, c := range checks {
		verdict := "FAIL"
		if c.OK {
			verdict = "ok"
		}
		rows = append(rows, []string{verdict, c.Name, c.Detail})
		if c.Next != "" {
			rows = append(rows, []string{"", "", "next: " + c.Next})
		}
	}
	a.table(rows)
}
