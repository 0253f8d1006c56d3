"""`lapel sim fleet`: many hubs on one cloud, and a check that all arrived where it should."""
