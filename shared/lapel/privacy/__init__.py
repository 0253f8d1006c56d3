"""The gate: nothing is stored before secrets are masked and privacy is judged."""
