package access

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
)

// Check returns the status and message with which to refuse a request, or 0.
func (g *Guard) Check(ctx *fasthttp.RequestCtx, needed Scope) (status int, message string) {
	if needed == Probe {
		return 0, ""
	}
	rules, header := g.rules.Load(), &ctx.Request.Header
	if message := rules.checkBrowser(ctx); message != "" {
		return fasthttp.StatusForbidden, message
	}
	if rules.clientCAs != nil && len(ctx.TLSConnectionState().VerifiedChains) == 0 {
		return fasthttp.StatusForbidden, "this route needs a client certificate signed by --tls-client-ca"
	}
	if rules.tokens == nil {
		return 0, ""
	}
	switch granted := rules.tokenOf(header.Peek("Authorization")).scope; {
	case granted <= needed:
		return 0, ""
	case granted == Ingest:
		return fasthttp.StatusForbidden, "this token may only send records"
	}
	ctx.Response.Header.Set("WWW-Authenticate", "Bearer")
	return fasthttp.StatusUnauthorized, "send a token of --token-file, as 'Authorization: Bearer TOKEN'"
}

// MaySend reports whether a request that has passed Check may send to a stream.
func (g *Guard) MaySend(ctx *fasthttp.RequestCtx, stream string) bool {
	rules := g.rules.Load()
	if !rules.limitsStreams {
		return true
	}
	return rules.tokenOf(ctx.Request.Header.Peek("Authorization")).sendsTo(stream)
}

// checkBrowser keeps out web pages of other origins. Shippers send none of the headers that it looks at.
func (r *Rules) checkBrowser(ctx *fasthttp.RequestCtx) (message string) {
	const otherOrigin = "web pages of other origins may not use this gateway"
	header := &ctx.Request.Header
	origin, reads := header.Peek("Origin"), ctx.IsGet() || ctx.IsHead()
	if len(origin) > 0 {
		if from, err := url.Parse(string(origin)); err != nil || !strings.EqualFold(from.Host, string(header.Host())) {
			return otherOrigin
		}
	} else if !reads || len(header.PeekAll("Accept-Language")) == 0 {
		return "" // a browser names the origin of all but reads, and a page cannot stop it from naming a language
	}
	site := string(header.Peek("Sec-Fetch-Site"))
	if len(origin) == 0 && site == "" && len(header.Peek("Sec-Fetch-Mode")) > 0 {
		return "" // Node's fetch. A browser sends both headers or neither, and a page can set neither.
	}
	if (site == "cross-site" || site == "same-site") && string(header.Peek("Sec-Fetch-Mode")) != "navigate" {
		return otherOrigin
	}
	// A page can point its own name at this address, and so become the same origin. A token or a certificate rules that out.
	if r.tokens == nil && r.certificate == nil && !r.trustsHost(string(header.Host())) {
		return "a browser reached this gateway by a name that it does not know; use its address, or list the name with --allow-host"
	}
	return ""
}

func (r *Rules) trustsHost(hostAndPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(r.allowedHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}
