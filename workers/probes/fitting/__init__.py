"""What the methods share while they are fitted. A frozen probe needs none of it."""
