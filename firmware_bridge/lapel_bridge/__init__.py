"""Device bytes in; timed audio and frames out."""
