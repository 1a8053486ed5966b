"""What every long-lived process sets up: its logs and its memory."""
