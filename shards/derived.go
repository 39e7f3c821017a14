package shards

// Reserve returns a cluster of the same nodes with separate pools, so that Shoal's own work does not wait behind
// clients. It follows c's list of nodes and is closed with c.
func (c *Cluster) Reserve(size int) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	reserve := c.derive(size, c.Nodes())
	reserve.SetEpoch(c.epoch)
	c.reserves = append(c.reserves, reserve)
	return reserve
}

// Extended returns a cluster of the current nodes followed by more servers. The caller must close it. Connections to
// the added servers skip the fence check, because those lack Shoal's tables.
func (c *Cluster) Extended(size int, more ...Node) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	extended := c.derive(size, append(c.Nodes(), more...))
	for i := range c.Size() {
		(*extended.members.Load())[i].epoch = c.epoch
	}
	return extended
}

// AsUser returns a cluster that logs in to the privilege checker as another MySQL user, and reaches the other nodes as
// c does. The node closes that user's idle connections soon, since there may be many such users. setRole, unless
// it is empty, is the statement that activates the user's roles.
func (c *Cluster) AsUser(user, password, setRole string, size int) *Cluster {
	derived, checker := c.derive(size, nil), (*c.members.Load())[PrivilegeChecker.Node()]
	derived.parent, derived.options.atLogin = c, setRole
	derived.members.Store(&[]member{derived.newMember(Node{checker.Address, user, password}, checker.set)})
	derived.fitTransactions()
	return derived
}

// Standalone returns a cluster of other servers with c's options. Its connections skip the fence check.
func (c *Cluster) Standalone(nodes []Node) *Cluster {
	return c.derive(1, nodes)
}

// Unfenced returns a reserve of one connection for each node that skips the fence check, so that a fenced proxy can
// rejoin.
func (c *Cluster) Unfenced() *Cluster {
	reserve := c.Reserve(1)
	reserve.SetEpoch(0)
	reserve.changing.Lock()
	defer reserve.changing.Unlock()
	reserve.unfenced = true
	return reserve
}

// derive returns a cluster with c's options, whose pools have a fixed size.
func (c *Cluster) derive(size int, nodes []Node) *Cluster {
	derived := emptyCluster(c.options, c)
	derived.options.PoolSize, derived.options.fixed = size, true
	derived.SetNodes(nodes)
	return derived
}
