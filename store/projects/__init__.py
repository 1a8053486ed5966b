"""Projects: their rows, their labels and their rankings."""
