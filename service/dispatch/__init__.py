"""Getting work to the workers, and their answers back."""
