"""Frames in, sightings out: `pictures` decodes, `views` drops repeats, and `ocr` reads the rest."""
