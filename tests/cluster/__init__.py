"""Real nodes and a real etcd: replication, failover, and the seeded fault test."""
