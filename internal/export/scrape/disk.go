package scrape

import "github.com/ganglion/ganglion/internal/model"

func writeDiskUse(p writer, use *model.DiskUse) {
	if use == nil {
		return
	}
	p.family("gmetad_cluster_disk_bytes", gauge, "Disk taken by a cluster's packed history, and by its RRD files.")
	for _, share := range use.Clusters {
		p.sample(float64(share.History), "cluster", share.Cluster, "store", "history")
		p.sample(float64(share.RRDs), "cluster", share.Cluster, "store", "rrd")
	}
	p.family("gmetad_host_disk_bytes", gauge, "Disk taken by each of the ten hosts that take most.")
	for _, share := range use.Hosts {
		p.sample(float64(share.Bytes()), "cluster", share.Cluster, "host", share.Host)
	}
	p.family("gmetad_other_disk_bytes", gauge, "Disk taken by samples that are not yet packed, and by gmetad's other state.")
	p.sample(float64(use.Other))
	p.family("gmetad_filesystem_free_bytes", gauge, "Room left where gmetad writes.")
	for _, disk := range use.Disks {
		p.sample(float64(disk.Free), "holds", disk.Holds)
	}
	p.family("gmetad_filesystem_full_time_seconds", gauge, "When it will be full at its recent rate; absent unless it is filling.")
	for _, disk := range use.Disks {
		if disk.FullAt != 0 {
			p.sample(float64(disk.FullAt), "holds", disk.Holds)
		}
	}
}
