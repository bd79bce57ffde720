"""The HTTP API: a module per resource, and the layers that every request passes through."""
