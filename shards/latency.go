package shards

import "time"

// Latency returns the measured time of a round trip to the farthest node, which is what a request to all nodes waits
// for. It is 0 until the nodes have been pinged a few times.
func (c *Cluster) Latency() (longest time.Duration) {
	for _, m := range *c.members.Load() {
		longest = max(longest, m.set.Status().Latency)
	}
	return longest
}
