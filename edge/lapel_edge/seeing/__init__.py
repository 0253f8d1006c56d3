"""Frames in, sightings out: `dedup` drops repeats, and `watcher` reads and labels the rest."""
