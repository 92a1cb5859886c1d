__pyx_capi__: dict[str, object]  # The functions that other compiled modules call.
