package session

// Leads reports whether this proxy is the one that does the cluster's periodic work. It is a hint: while
// gossip is lost several proxies lead, so such work must be harmless if done twice.
func (e *Engine) Leads() bool { return true }
