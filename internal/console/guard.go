package console

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/shoal-sql/shoal/proxy"
)

type visitorKey struct{}

func visitorOf(r *http.Request) *proxy.Visitor {
	return r.Context().Value(visitorKey{}).(*proxy.Visitor)
}

// guarded passes on only the requests of a logged-in administrator.
func (c *Console) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy",
			"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if isFromAnotherSite(r) {
			http.Error(w, "this request comes from another site", http.StatusForbidden)
			return
		}
		if !c.proxy.MayAskForPassword(r.RemoteAddr, r.TLS != nil) {
			http.Error(w, "a login would send the password in the clear: start the proxy with --http-tls, or with "+
				"--http-plain-login if something in front of it encrypts", http.StatusForbidden)
			return
		}
		user, password, given := r.BasicAuth()
		var visitor *proxy.Visitor
		err := proxy.ErrBadLogin
		if given {
			visitor, err = c.proxy.Visit(r.Context(), user, password, r.RemoteAddr, r.TLS != nil)
		}
		switch {
		case errors.Is(err, proxy.ErrBadLogin):
			w.Header().Set("WWW-Authenticate", `Basic realm="Shoal", charset="UTF-8"`)
			http.Error(w, "log in as a Shoal administrator", http.StatusUnauthorized)
		case errors.Is(err, proxy.ErrNeedsTLS) || errors.Is(err, proxy.ErrNotAdministrator):
			http.Error(w, err.Error(), http.StatusForbidden)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		case password == "" && !isNumericOrLocal(r.Host):
			// This stops DNS rebinding: any site can point its own name here and log in with an empty password.
			http.Error(w, "an account without a password must come by IP address or as localhost", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitorKey{}, visitor)))
		}
	})
}

// isFromAnotherSite detects cross-site requests, to which a browser would attach a remembered login. A link to the
// status page itself is harmless, and is allowed.
func isFromAnotherSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.URL.Path == "/" {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	// Browsers leave that header out under plain HTTP, except on loopback.
	for _, header := range []string{"Origin", "Referer"} {
		if from := r.Header.Get(header); from != "" {
			source, err := url.Parse(from)
			return err != nil || source.Host != r.Host
		}
	}
	return false
}

func isNumericOrLocal(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost"
}
