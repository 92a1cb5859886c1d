"""What the service does, without HTTP: each operation is `(request, context) -> response`, all structs."""
