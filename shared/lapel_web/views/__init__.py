"""What the pages and REST both show, apart from how they show it."""
