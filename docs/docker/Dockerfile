# The ring's server with the console. It has no SDK, so it runs no flow and shows no watch.
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /src/
COPY pebble_mcp /src/pebble_mcp
RUN pip install --no-cache-dir /src \
    && useradd --create-home pebble \
    && install -d -o pebble -m 700 /data

USER pebble
WORKDIR /home/pebble
ENV PEBBLE_MCP_DATA_DIR=/data PEBBLE_MCP_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 8765
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/healthz')"]
CMD ["pebble-mcp", "serve", "--http", "--toolset", "ring", "--host", "0.0.0.0"]
