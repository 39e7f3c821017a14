package integration

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var consoleLine = regexp.MustCompile(`https?://\S+:\d+/`)

// console returns the address of the proxy's status page.
func (p *proxyProcess) console() string { return consoleLine.FindString(p.log()) }

var httpClient = &http.Client{Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
}}

// fetch makes a request as user:password, unless that is empty. It is a POST if there is a body.
func (p *proxyProcess) fetch(t *testing.T, login, path, body string, headers ...string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""],
		p.console()+path, strings.NewReader(body))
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

func (p *proxyProcess) status(t *testing.T, login, path string, headers ...string) int {
	t.Helper()
	status, _ := p.fetch(t, login, path, "", headers...)
	return status
}

const withHTTP = "--http=127.0.0.1:0"

func TestHealthAndMetrics(t *testing.T) {
	l, proxy := newLedger(t), startProxy(t, rig.nodes, withHTTP, "--drain-timeout", "10m")
	c := connect(t, proxy.address, l.database)
	c.exec(l.read(0), l.read(0), total)
	c.ask("SELECT nothing")
	_, metrics := proxy.fetch(t, "", "metrics", "")
	for _, line := range []string{
		`shoal_statement_duration_seconds_count{nodes="several"} 1`, "shoal_statement_errors_total 1",
		"shoal_clients 1", "shoal_ready 1",
		`shoal_node_up{node="` + rig.nodes[3] + `"} 1`,
	} {
		require.Contains(t, metrics, "\n"+line+"\n")
	}
	require.NotContains(t, metrics, l.database)

	c.exec("BEGIN")
	for _, path := range []string{"healthz", "readyz"} {
		require.Equal(t, http.StatusOK, proxy.status(t, "", path))
	}
	proxy.signal(t, syscall.SIGTERM)
	for _, path := range []string{"healthz", "readyz"} {
		waitUntil(t, path+" is red", func() bool { return proxy.status(t, "", path) == http.StatusServiceUnavailable })
	}
	c.exec("COMMIT")
	<-proxy.exited
}

func TestTheConsoleIsForAdministrators(t *testing.T) {
	l, proxy := newLedger(t), startProxy(t, rig.nodes, withHTTP)
	user := l.newUser()
	for _, path := range []string{"", "status.js", "api/views/statements", "api/history", "debug/pprof/heap"} {
		for login, want := range map[string]int{
			"": 401, "root:wrong": 401, "nobody:": 401, user + ":": 401, user + ":pass": 403, "root:": 200,
		} {
			require.Equal(t, want, proxy.status(t, login, path), "%q asks for %q", login, path)
		}
	}
	require.Equal(t, http.StatusNotFound, proxy.status(t, "root:", "debug/pprof/cmdline"))
	for _, header := range []string{
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: null", "Referer: http://other.test/",
		"Host: other.test",
	} {
		require.Equal(t, http.StatusForbidden, proxy.status(t, "root:", "debug/pprof/heap", header), header)
	}

	plan := func(login, sql string, headers ...string) (int, string) {
		body := fmt.Sprintf(`{"database": %q, "sql": %q, "analyze": true}`, l.database, sql)
		return proxy.fetch(t, login, "api/plan", body, append([]string{"Content-Type: application/json"},
			headers...)...)
	}
	l.shoal.exec("GRANT SUPER ON *.* TO "+user, "GRANT INSERT ON "+l.database+".* TO "+user)
	_, reply := plan(user+":pass", total)
	require.Contains(t, reply, "SELECT command denied", "a plan takes the account's own rights")
	for header, want := range map[string]int{
		"Accept: */*": 200, "Content-Type: text/plain": 415, "Origin: http://other.test": 403,
	} {
		status, _ := plan("root:", total, header)
		require.Equal(t, want, status, header)
	}
	for _, sql := range []string{"DELETE FROM account", "SELECT 1; DELETE FROM account", ""} {
		status, _ := plan("root:", sql)
		require.Equal(t, http.StatusUnprocessableEntity, status, sql)
	}
	require.Equal(t, "40", l.shoal.value("SELECT COUNT(*) FROM account"))

	secure := startProxy(t, rig.nodes, withHTTP, "--http-tls")
	l.shoal.exec("ALTER USER " + user + " REQUIRE SSL")
	require.Equal(t, http.StatusForbidden, proxy.status(t, user+":pass", ""))
	require.Equal(t, http.StatusOK, secure.status(t, user+":pass", ""))
	l.shoal.exec("ALTER USER " + user + " ACCOUNT LOCK")
	require.Equal(t, http.StatusUnauthorized, secure.status(t, user+":pass", ""))
}

func TestTheStatusPageInABrowser(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	l, proxy := newLedger(t), startProxy(t, rig.nodes, withHTTP)
	c := connect(t, proxy.address, l.database)
	c.exec("CREATE TABLE `"+markup+"` (id INT) PARTITION BY KEY(id)", "INSERT INTO `"+markup+"` VALUES (1)")

	b := newBrowser(t)
	b.call("Page.navigate", fields{"url": strings.Replace(proxy.console(), "//", "//root:@", 1)}, nil)
	shows := func(id, text string) {
		t.Helper()
		waitUntil(t, id+" shows "+text, func() bool {
			return strings.Contains(b.evaluate("document.getElementById('"+id+"')?.textContent"), text)
		})
	}
	shows("summary", "4 of 4 nodes up")
	shows("nodes", rig.nodes[3])
	shows("proxies", rig.proxy.address)
	shows("tables", l.database+"."+markup)
	shows("jobs", markup)
	shows("statements", "Rows pulled")
	waitUntil(t, "the chart shows the statements", func() bool {
		c.exec(total)
		rate, _ := strconv.ParseFloat(b.evaluate("document.querySelector('#throughput b')?.textContent"), 64)
		return rate > 0
	})

	explain := func(sql string) {
		b.evaluate(fmt.Sprintf(
			"(database.value = %q, sql.value = %q, document.querySelector('[value=analyze]').click())",
			l.database, sql))
	}
	explain("SELECT ROW_NUMBER() OVER (ORDER BY balance) FROM account WHERE id <> -LENGTH('" + markup + "')")
	shows("plan", "NodeScan")
	require.Regexp(t, `^NodeScan 40 rows .*\d m?s`,
		b.evaluate("[...document.querySelectorAll('#plan li li .operator')].at(-1).textContent"))
	b.screenshot("status")
	explain("SELECT `" + markup + "` FROM account")
	shows("plan", "Unknown column '"+markup+"'")
	require.Equal(t, "0", b.evaluate("document.querySelectorAll('main img').length"))
	require.Equal(t, "true",
		b.evaluate("performance.getEntriesByType('resource').every((entry) => new URL(entry.name).host === location.host)"))

	b.resize(400, 800)
	waitUntil(t, "the page fits a phone", func() bool {
		return b.evaluate("document.documentElement.scrollWidth <= 400") == "true"
	})
	proxy.stop()
	shows("problems", "This proxy does not answer")
	b.screenshot("narrow")
	require.Empty(t, b.faults)
}
