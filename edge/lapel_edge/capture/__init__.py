"""From devices and HTTP pushes to the spool."""
