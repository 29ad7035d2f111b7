# Two gateways on one PostgreSQL, behind a TLS proxy at https://localhost. See docs/reference/operating.md.
name: headway

x-gateway: &gateway
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  command: [serve, --bind, 0.0.0.0, --config, /etc/headway/headway.toml]
  environment:
    HEADWAY_TOKEN: ${HEADWAY_TOKEN:?set it in deploy/.env}
    HEADWAY_DATABASE_URL: postgres://headway:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/headway
  volumes:
    - ./headway.toml:/etc/headway/headway.toml:ro
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 20s
  restart: unless-stopped

services:
  gateway-1: *gateway
  gateway-2: *gateway

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: headway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headway]
      interval: 2s
      retries: 30
    restart: unless-stopped

  proxy:
    image: caddy:2
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped

volumes:
  postgres:
  certificates:
