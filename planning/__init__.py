"""What a training job will do and need. The API plans it too, to refuse early."""
