package accounts

import (
	"math/bits"
	"net/netip"
	"regexp"
	"strings"
)

// admits reports whether an account's host is that of a client. Names are not looked up, so of all
// names only localhost can match.
func admits(host string, client netip.Addr) bool {
	if network, ok := parseNetwork(host); ok {
		return network.Contains(client)
	}
	return matchesPattern(host, client.WithZone("").String()) ||
		client.IsLoopback() && matchesPattern(host, "localhost")
}

var addressPattern = regexp.MustCompile(`^[0-9./%_\\]*$|:`)

// IsHostName reports whether an account's host can match only names, and so matches no client.
func IsHostName(host string) bool {
	return !addressPattern.MatchString(host) && !matchesPattern(host, "localhost")
}

// parseNetwork reads 10.0.0.0/8 or 10.0.0.0/255.0.0.0.
func parseNetwork(host string) (netip.Prefix, bool) {
	if network, err := netip.ParsePrefix(host); err == nil {
		return network, true
	}
	first, second, _ := strings.Cut(host, "/")
	address, addressErr := netip.ParseAddr(first)
	mask, maskErr := netip.ParseAddr(second)
	if addressErr != nil || maskErr != nil || !mask.Is4() {
		return netip.Prefix{}, false
	}
	b := mask.As4()
	ones := uint32(b[0])<<24 | uint32(b[1])<<16 | uint32(b[2])<<8 | uint32(b[3])
	return netip.PrefixFrom(address, bits.OnesCount32(ones)), bits.LeadingZeros32(^ones) == bits.OnesCount32(ones)
}

var patternPart = regexp.MustCompile(`(?s)\\?.`)

// matchesPattern reports whether text matches a pattern of hosts, which is LIKE's.
func matchesPattern(pattern, text string) bool {
	expression := patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "%":
			return ".*"
		case part == "_":
			return "."
		case len(part) > 1:
			part = strings.TrimPrefix(part, `\`)
		}
		return regexp.QuoteMeta(part)
	})
	matches, _ := regexp.MatchString("(?s)^"+expression+"$", text) // what is not UTF-8 matches nothing
	return matches
}

// specificity ranks patterns as MySQL does when several match: a plain name first, then networks by
// their size, then by how late the first wildcard comes.
func specificity(pattern string) int {
	const network, plain = 1000, 2000
	if prefix, ok := parseNetwork(pattern); ok {
		return network + prefix.Bits()
	}
	for i, part := range patternPart.FindAllString(pattern, -1) {
		if part == "%" || part == "_" {
			return 2*i + min(len(pattern)-1, 1)
		}
	}
	return plain
}
