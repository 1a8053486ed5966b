"""What holds for every route: access, errors, paging, tracing and the schema."""
