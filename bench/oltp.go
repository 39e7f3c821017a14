package main

import "fmt"

const clients = 8

var workloads = []string{"oltp_point_select", "oltp_read_only", "oltp_read_write"}

// oltp compares sysbench's throughput on four shards with that of HAProxy in front of one MySQL.
func oltp(r *rig) {
	servers := r.mysql(shardCount + 1)
	shoal, floor := r.shoal(servers[1:]), r.haproxy(servers[0])
	shoal.prepareSysbench()
	floor.prepareSysbench()
	fmt.Println("| Workload | Protocol | Shoal (queries/s) | HAProxy (queries/s) | Share |\n|---|---|---|---|---|")
	for _, workload := range workloads {
		for _, protocol := range []string{"text", "prepared"} {
			rate := func(s *server) func() float64 {
				return func() float64 { return s.runSysbench(workload, clients, protocol == "prepared").perSecond }
			}
			rates := sideBySide(rate(shoal), rate(floor))
			fmt.Printf("| %s | %s | %.0f | %.0f | %.2f |\n", workload, protocol, rates[0], rates[1], rates[0]/rates[1])
		}
	}
	// Each client stays on one node. That node has a quarter of the rows, so only one lookup in four finds a row.
	spread := r.haproxy(servers[1:]...)
	points := func(s *server) func() float64 {
		return func() float64 { return s.runSysbench(workloads[0], clients, true).perSecond }
	}
	rates := sideBySide(points(spread), points(floor))
	fmt.Printf("\nHAProxy itself, before the four nodes, has a share of %.2f in prepared point selects.\n",
		rates[0]/rates[1])
}
