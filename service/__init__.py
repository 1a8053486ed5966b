"""The HTTP API and the command line. Imports torch only in the embedded mode."""
