"""All the code that touches vLLM, which promises none of these interfaces."""
