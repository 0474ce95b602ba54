package main

import (
	"encoding/json"
	"net"

	"github.com/spf13/cobra"

	"github.com/transitdb/transit/starter/cli"
)

// announce tells a script that asked for --json where a process is. It is one line, since the output stays open.
func announce(cmd *cobra.Command, addresses map[string]string) error {
	if !cli.WantsJSON(cmd) {
		return nil
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(addresses)
}

func announceListener(cmd *cobra.Command, listener net.Listener, overTLS bool) error {
	scheme := "http://"
	if overTLS {
		scheme = "https://"
	}
	return announce(cmd, map[string]string{"url": scheme + listener.Addr().String()})
}
