"""Routes that imitate other servers, so that their clients work unchanged. Each foreign API is one file."""
