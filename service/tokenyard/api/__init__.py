"""The Litestar app, which offers the operations over HTTP."""
