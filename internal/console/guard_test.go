package console

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/proxy"
)

func TestABrowserIsAskedToLogInOnlyWhereThatIsSafe(t *testing.T) {
	page := (&Console{proxy: new(proxy.Server)}).guarded(http.NotFoundHandler())
	for _, c := range []struct {
		url, from string
		status    int
	}{
		{"http://shoal/", "127.0.0.1:1", http.StatusUnauthorized},
		{"https://shoal/", "192.0.2.1:1", http.StatusUnauthorized},
		{"http://shoal/", "192.0.2.1:1", http.StatusForbidden},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, c.url, nil), httptest.NewRecorder()
		request.RemoteAddr = c.from
		page.ServeHTTP(reply, request)
		assert.Equal(t, c.status, reply.Code, c)
		assert.Equal(t, c.status == http.StatusUnauthorized, reply.Header().Get("WWW-Authenticate") != "", c)
	}
}
