# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# Every worker sees every card, and PROBESERVE_DEVICE picks its own. Without CUDA it will not start.

x-cards: &cards
  resources:
    reservations:
      devices:
        - driver: nvidia
          count: all
          capabilities: [gpu]

services:
  score-worker:
    deploy: *cards
    environment:
      PROBESERVE_DEVICE: ${SCORE_DEVICE:-cuda:0}

  jobs-worker:
    deploy: *cards
    environment:
      PROBESERVE_DEVICE: ${JOBS_DEVICE:-cuda:0}
      # The two share one card, and a fit must leave room for scoring.
      PROBESERVE_JOBS_GPU_FRACTION: ${PROBESERVE_JOBS_GPU_FRACTION:-0.6}

  # Add `--profile two-cards`, and copy this for each further card. It shares the cache's volume.
  jobs-worker-1:
    profiles: [two-cards]
    extends:
      file: docker-compose.yml
      service: jobs-worker
    deploy: *cards
    environment:
      PROBESERVE_DEVICE: cuda:1
