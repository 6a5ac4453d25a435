"""The workloads that `jaxteach bench` times on the device at hand."""
