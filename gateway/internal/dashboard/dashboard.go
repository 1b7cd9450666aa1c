// Package dashboard serves the page at /, on a gateway or a coordinator.
//
// The files in static are served as they are written. Those in uplot are uPlot 1.6.32, unchanged, with its licence.
// The routes under /dashboard are the page's own, and no promise to other clients.
package dashboard

import (
	"bytes"
	"embed"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

//go:embed static uplot
var files embed.FS

// policy lets the page run its own files and talk to its own origin, and nothing else. With no trusted type, no text can become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not come from package mime, whose answer for scripts depends on the machine.
var contentTypes = map[string]string{".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", "": "text/plain"}

// Add adds the page, which shows a panel for each of the routes that are there already.
func Add(routes map[string]web.Route) {
	served := []byte(strings.Join(slices.Sorted(maps.Keys(routes)), " "))
	root := routes["/"]
	root.Page = func(ctx *fasthttp.RequestCtx) {
		page, _ := files.ReadFile("static/index.html") // the tests load it
		ctx.Response.Header.Set("Content-Security-Policy", policy)
		send(ctx, "text/html", bytes.Replace(page, []byte("ROUTES"), served, 1))
	}
	routes["/"] = root
	// A browser cannot send a token for a script, and these files hold no data.
	routes["/dashboard/"+web.Wildcard] = web.Route{Get: handleFile, Scope: access.Probe}
}

func handleFile(ctx *fasthttp.RequestCtx) {
	name := path.Base(string(ctx.Path()))
	contentType, known := contentTypes[path.Ext(name)]
	for _, folder := range []string{"static/", "uplot/"} {
		if text, err := files.ReadFile(folder + name); err == nil && known {
			send(ctx, contentType, text)
			return
		}
	}
	web.Refuse(ctx, fasthttp.StatusNotFound, "no such file; the dashboard is at /")
}

func send(ctx *fasthttp.RequestCtx, contentType string, text []byte) {
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	ctx.Response.Header.Set("Cache-Control", "no-cache") // an upgrade must not meet the old scripts
	web.Send(ctx, contentType+"; charset=utf-8", text)
}
