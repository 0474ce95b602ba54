package endpoint

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/transitdb/transit/internal/config"
)

const (
	hidden = "[hidden]"
	// shortestSecret keeps a value such as "1" or "json" from being blotted out of every message.
	shortestSecret = 8
)

// secretsOf lists what a request carries that came from the environment, longest first.
func secretsOf(settings config.Endpoint, address *url.URL, header http.Header) (secrets []string) {
	if password, has := address.User.Password(); has {
		secrets = append(strings.Fields(header.Get("Authorization")), password)
	}
	if settings.URL.HasReference() {
		secrets = append(secrets, address.Path, address.EscapedPath(), address.RawQuery)
		for _, values := range address.Query() {
			secrets = append(secrets, values...)
		}
	}
	for name, template := range settings.Headers {
		if template.HasReference() {
			secrets = append(secrets, strings.Fields(header.Get(name))...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

// HideSecrets is for a downstream's words, which are stored and shown to viewers. Error pages often quote the request.
func (c *Client) HideSecrets(detail string) string {
	for _, secret := range c.secrets {
		detail = strings.ReplaceAll(detail, secret, hidden)
		// schemas.Storable may have cut the text inside the secret.
		if kept, wasCut := strings.CutSuffix(detail, "…"); wasCut {
			for length := len(secret) - 1; length >= shortestSecret; length-- {
				if before, ends := strings.CutSuffix(kept, secret[:length]); ends {
					detail = before + hidden + "…"
					break
				}
			}
		}
	}
	return detail
}
