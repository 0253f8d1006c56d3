"""The hub: hearing, seeing, the uplink and the `lapel` command."""
