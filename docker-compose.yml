# Settings go in a file named .env beside this one: see docs/reference/operating.md.

x-attest: &attest
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: .env, required: false }]
  environment:
    ATTEST_SECRET_KEY: ${ATTEST_SECRET_KEY:?Set ATTEST_SECRET_KEY in .env}
    ATTEST_BASE_URL: ${ATTEST_BASE_URL:-http://127.0.0.1:8000}
    ATTEST_DATABASE_URL: postgresql://attest:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/attest
    ATTEST_REDIS_URL: redis://redis:6379/0
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *attest
    command: [attest, serve, --host, 0.0.0.0, --workers, "2"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *attest
    command: [attest, worker]
    healthcheck:
      test: [CMD-SHELL, "celery --app attest.celery inspect ping --destination celery@$$(hostname) --timeout 10 && attest tasks"]
      interval: 60s
      start_period: 60s

  beat:
    <<: *attest
    command: [attest, beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: attest
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, attest]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
