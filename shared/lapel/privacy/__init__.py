"""What may be stored and what may leave: the gate, the vault, redaction and the sharing policy."""
