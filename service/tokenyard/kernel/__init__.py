"""The compiled loops: whatever runs once per byte or per pair. `tokenyard.reference` has the plain versions."""
