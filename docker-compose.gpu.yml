# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up

x-gpu: &gpu
  resources:
    reservations:
      devices:
        - driver: nvidia
          count: 1
          capabilities: [gpu]

services:
  score-worker:
    deploy: *gpu

  jobs-worker:
    deploy: *gpu
    environment:
      # The two share one card, and a fit must leave room for scoring.
      PROBESERVE_JOBS_GPU_FRACTION: ${PROBESERVE_JOBS_GPU_FRACTION:-0.6}
