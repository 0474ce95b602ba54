package cli

import (
	"github.com/spf13/cobra"

	"github.com/transitdb/transit/client"
	"github.com/transitdb/transit/schemas"
)

func (a *app) alert() *cobra.Command {
	return family("alert", "List the patrol's alerts, and try their channels", a.alertList(), a.alertTest())
}

func (a *app) alertList() *cobra.Command {
	var query struct {
		Resolved bool `query:"resolved"`
	}
	cmd := &cobra.Command{
		Use: "list", Short: "List the open alerts, each with its next command", Args: cobra.NoArgs,
		Example: "  transit alert list\n  transit alert list --resolved",
		RunE: func(cmd *cobra.Command, _ []string) error {
			alerts, err := get[schemas.List[schemas.Alert]](cmd.Context(), a, client.PathOf("alerts"), query)
			if query.Resolved {
				return showList(a, alerts, err, "No alert has recovered lately.", []string{"ALERT", "SINCE", "RESOLVED", "CAUSE"},
					func(alert schemas.Alert) []string {
						return []string{string(alert.Name), when(alert.Since), when(alert.ResolvedAt), alert.Cause}
					})
			}
			a.attention = len(alerts.Items) > 0
			return showList(a, alerts, err, "No alert is open.", []string{"SEVERITY", "ALERT", "SINCE", "CAUSE", "NEXT"},
				func(alert schemas.Alert) []string {
					return []string{string(alert.Severity), string(alert.Name), when(alert.Since), alert.Cause, alert.Next}
				})
		},
	}
	cmd.Flags().BoolVar(&query.Resolved, "resolved", false, "list those that recovered last instead")
	return cmd
}

func (a *app) alertTest() *cobra.Command {
	return &cobra.Command{
		Use: "test CHANNEL", Short: "Send a channel a test message from a worker", Args: cobra.ExactArgs(1),
		Example: "  transit alert test ops",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.test(cmd.Context(), "channels", args[0])
		},
	}
}
