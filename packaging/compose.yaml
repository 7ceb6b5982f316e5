# A gmetad, and a gmond that watches this machine and links to it. docs/link.md has the steps.
name: ganglion

services:
  gmetad:
    image: ganglion
    build: ..
    command: [gmetad, --foreground]
    environment:
      GANGLION_LINK_LISTEN: ":8653"
      GANGLION_HTTP_LISTEN: ":8640"
    ports:
      - "8653:8653"
      - "127.0.0.1:8640:8640"
    volumes:
      - history:/var/lib/ganglia
    stop_grace_period: 1m
    restart: unless-stopped

  gmond:
    image: ganglion
    network_mode: host
    pid: host
    uts: host
    environment:
      GANGLION_SERVER: ${GANGLION_SERVER:-127.0.0.1}
      GANGLION_TOKEN: ${GANGLION_TOKEN:-}
      GANGLION_WATCH: ${GANGLION_WATCH:-none}
      GANGLION_HOST_ROOT: /host
    volumes:
      - /:/host:ro,rslave
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  history:
