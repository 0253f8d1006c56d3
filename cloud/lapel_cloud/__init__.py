"""The cloud manager: accounts, the broker and the sync worker."""
