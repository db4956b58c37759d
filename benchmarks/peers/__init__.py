"""The other toolkits. Each module has the members of `benchmarks.race.Peer`."""
