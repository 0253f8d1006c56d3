"""The directory of accounts, with their hubs, tokens and replicas."""
