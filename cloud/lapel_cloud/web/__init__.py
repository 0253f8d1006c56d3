"""What the cloud adds to the shared web app."""
