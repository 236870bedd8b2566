"""Random topologies, workloads and drift on real servers. Run it with `./dev soak N [SEED]`."""
