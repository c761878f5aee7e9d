# The several-machine form on one host. See docs/deployment.md.
x-codeact: &codeact
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # Running scripts get 25 s to finish.
  volumes: [data:/data]
  environment:
    DATABASE_URL: postgresql://codeact:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to letters and digits}@postgres/codeact
    REDIS_URL: redis://redis:6379/0
    CODEACT_PUBLIC_URL: ${CODEACT_PUBLIC_URL:-http://localhost:8000}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *codeact
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
  worker:
    <<: *codeact
    command: [worker]
  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: codeact
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, codeact]
      interval: 2s
      retries: 30
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
