# One machine: COLONNADE_API_KEY=... docker compose --file docker/compose.yaml up
name: colonnade

services:
  colonnade:
    image: colonnade
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      COLONNADE_API_KEY: ${COLONNADE_API_KEY:?choose a key}
      COLONNADE_PREDICT_KEY: ${COLONNADE_PREDICT_KEY:-}
    # A fixed name lets a new container take up its predecessor's jobs at once.
    hostname: colonnade
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data
    tmpfs:
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
