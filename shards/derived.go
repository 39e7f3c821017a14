package shards

// Reserve returns a cluster of the same nodes with separate pools, so that Shoal's own work does not wait behind
// clients. It follows c's list of nodes and is closed with c.
func (c *Cluster) Reserve(size int) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	options := c.withFixedSize(size)
	reserve := NewCluster(c.Nodes(), options)
	reserve.SetEpoch(c.epoch)
	c.reserves = append(c.reserves, reserve)
	return reserve
}

// Extended returns a cluster of the current nodes followed by more servers. The caller must close it. Connections to
// the added servers skip the fence check, because those lack Shoal's tables.
func (c *Cluster) Extended(size int, more ...Node) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	options := c.withFixedSize(size)
	extended := NewCluster(append(c.Nodes(), more...), options)
	for i := range c.Size() {
		(*extended.members.Load())[i].epoch = c.epoch
	}
	return extended
}

// AsUser returns a cluster that logs in to the privilege checker as another MySQL user, and reaches the other nodes as
// c does. The node closes that user's idle connections soon, since there may be many such users. setRole, unless
// it is empty, is the statement that activates the user's roles.
func (c *Cluster) AsUser(user, password, setRole string, size int) *Cluster {
	options := c.withFixedSize(size)
	options.atLogin = setRole
	derived := NewCluster([]Node{{c.Nodes()[PrivilegeChecker.Node()].Address, user, password}}, options)
	derived.parent = c
	return derived
}

// Standalone returns a cluster of other servers with c's options. Its connections skip the fence check.
func (c *Cluster) Standalone(nodes []Node) *Cluster {
	return NewCluster(nodes, c.withFixedSize(1))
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

func (c *Cluster) withFixedSize(size int) Options {
	options := c.options
	options.PoolSize, options.fixed = size, true
	return options
}
