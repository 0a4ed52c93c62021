# Put three secrets in .env, then start it. docs/operations.md has the rest.
#
#   for name in NEATWORK_API_KEY POSTGRES_PASSWORD REDIS_PASSWORD; do echo "$name=$(openssl rand -hex 32)"; done > .env
#   docker compose up --build --detach --scale worker=2

name: neatwork

x-environment: &environment
  NEATWORK_DATABASE_URL: postgresql://neatwork@postgres:5432/neatwork
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, as the top of docker-compose.yml shows}
  NEATWORK_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env, as the top of docker-compose.yml shows}@redis:6379/0
  NEATWORK_STORAGE_URL: ${NEATWORK_STORAGE_URL:-/storage}
  # These are passed on only if they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  NEATWORK_PRETRAINED:

x-neatwork: &neatwork
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  volumes: ["storage:/storage"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, neatwork, health]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    # A slot keeps two connections, and the API up to 45.
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: neatwork
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, as the top of docker-compose.yml shows}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the temporary server of the first start answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, neatwork]
      interval: 3s
      retries: 20

  redis:
    image: redis:7.2
    user: redis
    restart: unless-stopped
    # It keeps nothing on disk, because lost messages are sent again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 20

  migrate:
    <<: *neatwork
    command: [neatwork, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  api:
    <<: *neatwork
    command: [neatwork, serve, --host, 0.0.0.0, --port, "8000", --workers, "0", --no-link]
    environment:
      <<: *environment
      NEATWORK_API_KEY: ${NEATWORK_API_KEY:?Set it in .env, as the top of docker-compose.yml shows}
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  control:
    <<: *neatwork
    command: [neatwork, worker, --queue, control, --queue, serve]

  worker:
    <<: *neatwork
    command: [neatwork, worker, --queue, train]
    # It starts one slot for each CPU that it may use.
    cpus: ${WORKER_CPUS:-2}

volumes:
  database:
  storage:
