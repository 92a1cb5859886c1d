"""The compiled loops: whatever runs per byte or per pair. One job a module."""
