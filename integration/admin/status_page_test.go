package admin

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// page is a proxy's status page in a browser.
type page struct{ *browser }

func openPage(t *testing.T, proxy *harness.Proxy) page {
	p := page{newBrowser(t)}
	p.call("Page.navigate", fields{"url": strings.Replace(console(proxy), "//", "//root:@", 1)}, nil)
	return p
}

// text returns what the first element that matches a selector shows.
func (p page) text(selector string) string {
	return p.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))
}

func (p page) shows(selector, text string) {
	p.t.Helper()
	harness.WaitUntil(p.t, selector+" shows "+text, func() bool { return strings.Contains(p.text(selector), text) })
}

func (p page) click(selector string) {
	p.evaluate(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

func (p page) search(list, text string) {
	p.evaluate(fmt.Sprintf("(box => (box.value = %q, box.dispatchEvent(new Event('input'))))"+
		"(document.getElementById('%s-search'))", text, list))
}

func (p page) submit(button, database, sql string) {
	p.evaluate(fmt.Sprintf("(database.value = %q, sql.value = %q)", database, sql))
	p.click("[value=" + button + "]")
}

// lowContrast lists the visible texts whose contrast is below WCAG's 4.5 to 1.
const lowContrast = `(() => {
	const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255)
		.map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const background = (e) => getComputedStyle(e).backgroundColor === "rgba(0, 0, 0, 0)"
		? background(e.parentElement) : getComputedStyle(e).backgroundColor;
	return [...document.body.querySelectorAll("*")].filter((e) => {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) return false;
		const style = getComputedStyle(e);
		const ratio = luminance(e instanceof SVGElement ? style.fill : style.color) / luminance(background(e));
		return Math.max(ratio, 1 / ratio) < 4.5 || style.opacity < 1;
	}).map((e) => e.textContent);
})()`

func (p page) requireLegible() {
	for _, scheme := range []string{"dark", "light"} {
		p.call("Emulation.setEmulatedMedia", fields{
			"features": []fields{{"name": "prefers-color-scheme", "value": scheme}},
		}, nil)
		require.Empty(p.t, p.evaluate(lowContrast), scheme)
	}
	require.Equal(p.t, "0", p.evaluate("document.querySelectorAll('body [title]').length"), "text is in a tooltip")
	require.Equal(p.t, "0", p.evaluate(
		"[...document.querySelectorAll('td, td *, .operator')].filter((e) => e.scrollWidth > e.clientWidth + 1 && "+
			"e.clientWidth && e.textContent).length"), "text is cut off")
}

const markup = "<img src=x onerror=alert(1)>"

func TestTheStatusPageInABrowser(t *testing.T) {
	l, proxy := harness.NewLedger(t), harness.StartProxy(t, harness.Nodes(), withHTTP)
	c := harness.Connect(t, proxy.Address, l.Database)
	for i := range 60 {
		c.Exec(fmt.Sprintf("SELECT 1 AS listed_%02d", i))
	}
	c.Exec("CREATE TABLE `"+markup+"` (id INT) PARTITION BY KEY(id)", "INSERT INTO `"+markup+"` VALUES (1)")

	p := openPage(t, proxy)
	p.shows("#summary", "4 of 4 nodes up")
	p.shows("#nodes", harness.Nodes()[3])
	p.shows("#proxies", harness.SharedProxy().Address)
	p.shows("#tables", l.Database+"."+markup)
	p.shows("#jobs", markup)
	harness.WaitUntil(t, "the chart shows the statements", func() bool {
		c.Exec(harness.LedgerTotal)
		rate, _ := strconv.ParseFloat(p.text("#throughput b"), 64)
		return rate > 0
	})
	checkLists(p)
	checkSelection(p, c)
	checkPlans(p, l)
	checkAdvice(p, l)
	p.requireLegible()
	p.screenshot("status")

	p.resize(390, 800)
	harness.WaitUntil(t, "the page fits a phone", func() bool {
		return p.evaluate("document.documentElement.scrollWidth <= 390") == "true"
	})
	require.Equal(t, "true", p.evaluate("[...document.querySelectorAll('.label')].every((label) => "+
		"label.offsetWidth > 190 && label.getBoundingClientRect().right < 390)"), "the plan's labels have room")
	p.requireLegible()
	p.screenshot("narrow")
	require.Equal(t, "0", p.evaluate("document.querySelectorAll('main img').length"))
	require.Equal(t, "true",
		p.evaluate("performance.getEntriesByType('resource').every((entry) => new URL(entry.name).host === location.host)"))
	require.Empty(t, p.faults)
}

func checkLists(p page) {
	p.shows("#statements footer", "Showing 50 of ")
	p.search("statements", "LISTED_")
	p.shows("#statements footer", "Showing 50 of 60 that match")
	p.click("#statements th button")
	p.shows("#statements td", "listed_00")
	p.click("#statements th button")
	p.shows("#statements td", "listed_59")
	p.click("#statements .more")
	p.shows("#statements tbody tr:last-child", "listed_00")
	p.search("statements", "")
	p.search("tables", "<img")
	p.shows("#tables footer", "Showing 1 of 1 that match")
	p.search("tables", "")
}

func checkSelection(p page, c *harness.Conn) {
	p.search("statements", "listed_0")
	p.evaluate("getSelection().selectAllChildren(document.querySelector('#statements code'))")
	selected := p.evaluate("getSelection()")
	require.Contains(p.t, selected, "listed_0")
	c.Exec("SELECT 1 AS listed_0_new")
	p.shows("#statements footer", "of 11 that match")
	require.Equal(p.t, selected, p.evaluate("getSelection()"))
	require.Equal(p.t, "1", p.evaluate("document.querySelectorAll('.paused #statements').length"))
	p.evaluate("getSelection().empty()")
	p.shows("#statements tbody", "listed_0_new")
	p.search("statements", "account")
}

func checkAdvice(p page, l *harness.Ledger) {
	p.evaluate("document.querySelector('#advice-database').value = '" + l.Database + "'")
	p.click("#advise button")
	p.shows("#advice tbody", "sharded by id")
	p.shows("#advice tbody", markup)
	p.shows("#advice tbody tr:last-child", "All tables")
}

func checkPlans(p page, l *harness.Ledger) {
	p.submit("analyze", l.Database, "SELECT `"+markup+"` FROM account")
	p.shows("#plan", "Unknown column '"+markup+"'")

	// An answer that is overtaken is never shown, and its query is stopped.
	running := func() bool {
		return len(l.Shoal.Rows("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'EXPLAIN%SLEEP(600)%'")) > 0
	}
	p.submit("analyze", l.Database, "SELECT SLEEP(600) FROM account")
	harness.WaitUntil(p.t, "the slow query runs", running)
	p.submit("explain", l.Database, "explain format=json "+harness.LedgerTotal+";")
	harness.WaitUntil(p.t, "the slow query is stopped", func() bool { return !running() })
	p.shows("#plan", "SUM(t1.`balance`)")

	p.submit("explain", l.Database, "EXPLAIN ANALYZE SELECT BENCHMARK(3, (SELECT MAX(balance + RAND()) FROM account "+
		"WHERE id <> a.id - LENGTH('"+markup+"'))) FROM account a WHERE id < 4")
	p.shows("#plan", "Elapsed: ")
	require.Regexp(p.t, `(?s)HashAggregate.*?12 loops.*NodeScan.*?12 loops\s+[\d.]+ m?s work\s+[\d.]+ m?s wait, summed over lanes`,
		p.text("#plan"))
}

func TestTheStatusPageShowsFailures(t *testing.T) {
	set := harness.StartNodes(t, 2)
	nodes := harness.Addresses(set)
	proxy, killed, drained := harness.StartProxy(t, nodes, withHTTP), harness.StartProxy(t, nodes), harness.StartProxy(t, nodes)
	c := harness.Connect(t, proxy.Address, "")
	c.Exec("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	p := openPage(t, proxy)
	p.shows("#summary .good", "2 of 2 nodes up, 3 of 3 proxies serving")

	proxy.Signal(t, syscall.SIGSTOP)
	p.shows("#summary .bad", "No answer from this proxy")
	require.Equal(t, `"out of date"`, p.evaluate("getComputedStyle(document.querySelector('h2'), '::after').content"))
	proxy.Signal(t, syscall.SIGCONT)
	p.shows("#summary .good", "3 of 3 proxies serving")

	drained.Signal(t, syscall.SIGTERM)
	<-drained.Exited
	p.shows("#summary .good", "2 of 2 proxies serving")
	killed.Stop()
	p.shows("#problems", "The proxy at "+killed.Address+" stopped without draining")
	p.shows("#summary .bad", "1 of 2 proxies serving")
	harness.StartProxy(t, nodes, "--listen", killed.Address)
	p.shows("#summary .good", "2 of 2 proxies serving")

	p.shows("#jobs", "CREATE TABLE")
	set.Nodes[harness.HomeNode].Kill()
	p.shows("#summary .bad", "1 of 2 nodes up")
	p.shows("#jobs", "This list cannot be read now")
	p.shows("#tables", "No answer from "+nodes[harness.HomeNode])
	p.requireLegible()
	p.screenshot("failures")
	require.Empty(t, p.faults)
}
