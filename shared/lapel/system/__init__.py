"""The machine around Lapel: files, TLS and systemd."""
