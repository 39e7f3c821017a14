package main

import "fmt"

// width shows what a query costs the proxy and the nodes as a cluster gains nodes.
func width(outer *rig) {
	fmt.Println("| Nodes | Workload | Proxy CPU per query (µs) | Node statements per query |\n|---|---|---|---|")
	for _, size := range []int{2, 4, 8} {
		check(withRig(outer.ctx, func(r *rig) {
			nodes := r.mysql(size)
			shoal := r.shoal(nodes)
			shoal.prepareSysbench()
			statements := func() (sum float64) {
				for _, node := range nodes {
					sum += node.status("Questions")
				}
				return sum
			}
			for _, workload := range workloads {
				var cpu, sent []float64
				for range rounds {
					cpuBefore, sentBefore := shoal.cpuSeconds(), statements()
					queries := shoal.runSysbench(workload, clients, true).queries
					cpu = append(cpu, (shoal.cpuSeconds()-cpuBefore)*1e6/queries)
					sent = append(sent, (statements()-sentBefore)/queries)
				}
				fmt.Printf("| %d | %s | %.0f | %.1f |\n", size, workload, median(cpu), median(sent))
			}
		}))
	}
}
