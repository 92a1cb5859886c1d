"""Each drill starts its own servers on loopback, prints its figures, and exits with 1 if a promise is broken."""
