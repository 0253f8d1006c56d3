"""From the spool, or a file, through hearing and seeing into the memory."""
