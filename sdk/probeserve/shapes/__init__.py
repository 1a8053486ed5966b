"""Messages as each provider and library writes them, turned into our one chat shape."""
