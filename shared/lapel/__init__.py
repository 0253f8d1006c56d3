"""Long-term memory for AI pins and glasses, on a hub you own."""
