"""The processes and sockets that run the app."""
