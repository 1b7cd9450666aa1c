package gateway

import (
	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

// Access says who may use the listeners. Each field may be empty.
type Access struct {
	TokenFile    string // one token a line, followed by "ingest" if it may only send records
	CertFile     string // PEM; turns TLS on
	KeyFile      string
	ClientCAFile string   // PEM; clients must show a certificate that it signed
	AllowedHosts []string // names by which a browser may reach a gateway that has neither tokens nor TLS
}

// scopedRoutes says what each route needs. One that is not listed needs a full token.
func (g *Gateway) scopedRoutes() map[string]web.Route {
	routes := g.routes()
	for scope, paths := range map[access.Scope][]string{
		access.Probe:  {"/healthz", "/readyz"},
		access.Ingest: {"/", "/v1/ingest", "/v1/logs", "/telegraf", "/write", "/api/v2/write", "/ping", "/query"},
	} {
		for _, path := range paths {
			route := routes[path]
			route.Scope = scope
			routes[path] = route
		}
	}
	return routes
}
