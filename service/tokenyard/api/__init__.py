"""The operations over HTTP, and the server that runs them."""
