package admin

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var consoleLine = regexp.MustCompile(`https?://\S+:\d+/`)

// console returns the address of the proxy's status page.
func console(p *harness.Proxy) string { return consoleLine.FindString(p.Log()) }

var httpClient = &http.Client{Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
}}

// fetch makes a request as user:password, unless that is empty. It is a POST if there is a body.
func fetch(t *testing.T, p *harness.Proxy, login, path, body string, headers ...string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""],
		console(p)+path, strings.NewReader(body))
	require.NoError(t, err)
	if user, password, given := strings.Cut(login, ":"); given {
		request.SetBasicAuth(user, password)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := httpClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func status(t *testing.T, p *harness.Proxy, login, path string, headers ...string) int {
	t.Helper()
	status, _ := fetch(t, p, login, path, "", headers...)
	return status
}

const withHTTP = "--http=127.0.0.1:0"

func TestReadersOfTheLogAreShown(t *testing.T) {
	proxy := harness.StartProxy(t, harness.Addresses(harness.StartLoggedNodes(t, 1)), withHTTP)
	reader := harness.Connect(t, proxy.Address, "")
	reader.Send(mysql.COM_BINLOG_DUMP, "\x04\x00\x00\x00\x00\x00\x07\x00\x00\x00")
	lag := fmt.Sprintf("\nshoal_log_reader_lag_seconds{connection=\"%d\",server_id=\"7\"} 0\n", reader.ID)
	harness.WaitUntil(t, "the metrics have the reader", func() bool {
		_, metrics := fetch(t, proxy, "", "metrics", "")
		return strings.Contains(metrics, lag) && strings.Contains(metrics, "\nshoal_log_readers 1\n")
	})
	_, listed := fetch(t, proxy, "root:", "api/views/log_readers", "")
	require.Contains(t, listed, `"server_id":7`)
}

func TestHealthAndMetrics(t *testing.T) {
	l := harness.NewLedger(t)
	proxy := harness.StartProxy(t, harness.Nodes(), withHTTP, "--drain-timeout", "10m")
	c := harness.Connect(t, proxy.Address, l.Database)
	c.Exec(l.Read(0), l.Read(0), harness.LedgerTotal)
	c.Ask("SELECT nothing")
	_, metrics := fetch(t, proxy, "", "metrics", "")
	for _, line := range []string{
		`shoal_statement_duration_seconds_count{nodes="several"} 1`, "shoal_statement_errors_total 1",
		"shoal_clients 1", "shoal_ready 1",
		`shoal_node_up{node="` + harness.Nodes()[3] + `"} 1`,
	} {
		require.Contains(t, metrics, "\n"+line+"\n")
	}
	require.NotContains(t, metrics, l.Database)

	c.Exec("BEGIN")
	for _, path := range []string{"healthz", "readyz"} {
		require.Equal(t, http.StatusOK, status(t, proxy, "", path))
	}
	proxy.Signal(t, syscall.SIGTERM)
	for _, path := range []string{"healthz", "readyz"} {
		harness.WaitUntil(t, path+" is red", func() bool {
			return status(t, proxy, "", path) == http.StatusServiceUnavailable
		})
	}
	c.Exec("COMMIT")
	<-proxy.Exited
}

func TestTheConsoleIsForAdministrators(t *testing.T) {
	l, proxy := harness.NewLedger(t), harness.StartProxy(t, harness.Nodes(), withHTTP)
	user := l.NewUser()
	for _, path := range []string{"", "status.js", "api/views/statements", "api/history", "debug/pprof/heap"} {
		for login, want := range map[string]int{
			"": 401, "root:wrong": 401, "nobody:": 401, user + ":": 401, user + ":pass": 403, "root:": 200,
		} {
			require.Equal(t, want, status(t, proxy, login, path), "%q asks for %q", login, path)
		}
	}
	require.Equal(t, http.StatusNotFound, status(t, proxy, "root:", "debug/pprof/cmdline"))
	for _, header := range []string{
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: null", "Referer: http://other.test/",
		"Host: other.test",
	} {
		require.Equal(t, http.StatusForbidden, status(t, proxy, "root:", "debug/pprof/heap", header), header)
	}

	plan := func(login, sql string, headers ...string) (int, string) {
		body := fmt.Sprintf(`{"database": %q, "sql": %q, "analyze": true}`, l.Database, sql)
		return fetch(t, proxy, login, "api/plan", body, append([]string{"Content-Type: application/json"},
			headers...)...)
	}
	l.Shoal.Exec("GRANT SUPER ON *.* TO "+user, "GRANT INSERT ON "+l.Database+".* TO "+user)
	_, reply := plan(user+":pass", harness.LedgerTotal)
	require.Contains(t, reply, "SELECT command denied", "a plan takes the account's own rights")
	for header, want := range map[string]int{
		"Accept: */*": 200, "Content-Type: text/plain": 415, "Origin: http://other.test": 403,
	} {
		status, _ := plan("root:", harness.LedgerTotal, header)
		require.Equal(t, want, status, header)
	}
	for _, sql := range []string{"DELETE FROM account", "SELECT 1; DELETE FROM account", ""} {
		status, _ := plan("root:", sql)
		require.Equal(t, http.StatusUnprocessableEntity, status, sql)
	}
	require.Equal(t, "40", l.Shoal.Value("SELECT COUNT(*) FROM account"))

	secure := harness.StartProxy(t, harness.Nodes(), withHTTP, "--http-tls")
	l.Shoal.Exec("ALTER USER " + user + " REQUIRE SSL")
	require.Equal(t, http.StatusForbidden, status(t, proxy, user+":pass", ""))
	require.Equal(t, http.StatusOK, status(t, secure, user+":pass", ""))
	l.Shoal.Exec("ALTER USER " + user + " ACCOUNT LOCK")
	require.Equal(t, http.StatusUnauthorized, status(t, secure, user+":pass", ""))
}
