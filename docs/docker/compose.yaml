name: pebble-mcp

services:
  ring:
    build:
      context: ../..
      dockerfile: docs/docker/Dockerfile
    restart: unless-stopped
    ports:
      # Loopback only: point a tunnel or a proxy with TLS at it.
      - 127.0.0.1:8765:8765
    environment:
      PEBBLE_MCP_CONSOLE_TOKEN: ${PEBBLE_MCP_CONSOLE_TOKEN:?a secret of 16 characters or more}
      PEBBLE_MCP_TIMEZONE: ${PEBBLE_MCP_TIMEZONE:?your zone, such as Europe/Berlin}
      # These are passed on where they are set.
      PEBBLE_MCP_ALLOWED_HOSTS:
      PEBBLE_MCP_WEB_SEARCH_URL:
      PEBBLE_MCP_MODEL_URL:
      PEBBLE_MCP_MODEL:
      PEBBLE_MCP_MODEL_KEY:
      PEBBLE_MCP_MODEL_DAILY_TOKENS:
    extra_hosts:
      # For a model or a search server on the host.
      - host.docker.internal:host-gateway
    volumes:
      - data:/data

volumes:
  data:
