"""The HTTP service, its workers and its command line."""
