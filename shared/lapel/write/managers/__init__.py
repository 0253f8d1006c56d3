"""The meta manager, and the managers that file what a reasoner read. The vault's is `Vault`."""
