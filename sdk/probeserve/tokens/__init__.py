"""A text or a conversation to token ids, pooled positions and offsets."""
