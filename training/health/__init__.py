"""The examples and the script for the classifier of whose health a turn is about."""
