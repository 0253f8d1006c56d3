"""Frames in, sightings out: `views` drops repeats, and `watcher` reads and labels the rest."""
