"""`probeserve-vllm`: exported probes, scored from the passes that a vLLM server makes anyway."""
