name: probeserve

x-probeserve: &probeserve
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment: &environment
    PROBESERVE_DATABASE_URL: postgresql://probeserve:${POSTGRES_PASSWORD:?set it in the environment or in .env}@postgres/probeserve
    PROBESERVE_BROKER_URL: redis://redis:6379/0
    PROBESERVE_MODELS: ${PROBESERVE_MODELS:-HuggingFaceTB/SmolLM2-135M}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *probeserve
  environment:
    <<: *environment
    HF_TOKEN: ${HF_TOKEN:-}
  volumes:
    - models:/models
    - activations:/data
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -m, workers.presence]
    interval: 15s
    timeout: 10s
    start_period: 30m

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: probeserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in the environment or in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, probeserve]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Redis holds only wake-ups and batches in flight, so nothing is saved.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *probeserve
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *probeserve
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *environment
      PROBESERVE_API_KEYS: ${PROBESERVE_API_KEYS:?set it in the environment or in .env}
      PROBESERVE_SCORE_KEYS: ${PROBESERVE_SCORE_KEYS:-}
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  score-worker:
    <<: *worker
    command: [worker, --queue, score]

  jobs-worker:
    <<: *worker
    command: [worker, --queue, jobs]

volumes:
  database:
  models:
  activations:
