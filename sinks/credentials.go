package sinks

import "regexp"

// Credentialed is a processor, or a source, whose credentials can change while it runs.
type Credentialed interface {
	// TakeCredentials is given one that was made from the new settings, and is not used otherwise.
	// It ignores one with another destination. It may overlap Process.
	TakeCredentials(from Credentialed)
}

var (
	login           = regexp.MustCompile(`://[^/?]*@`)
	secretParameter = regexp.MustCompile(`(?i)([?&](?:p|pwd|pass|sig|signature|auth|code|key|api[-_]?key|[\w-]*(?:password|token|secret))=)[^&]*`)
)

// WithoutCredentials is a URL without its login, and without the values of parameters such as password and api_key.
// The rest may still be secret.
func WithoutCredentials(url string) string {
	return secretParameter.ReplaceAllString(login.ReplaceAllString(url, "://"), "$1")
}
