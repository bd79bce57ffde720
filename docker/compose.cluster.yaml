# Two API replicas and two workers on PostgreSQL and S3. docs/docker.md lists the variables to set.
name: colonnade-cluster

x-colonnade: &colonnade
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    COLONNADE_API_KEY: ${COLONNADE_API_KEY:?choose a key}
    COLONNADE_PREDICT_KEY: ${COLONNADE_PREDICT_KEY:-}
    COLONNADE_DATABASE_URL: postgresql://colonnade@postgres/colonnade
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    COLONNADE_STORAGE_URL: s3://colonnade
    AWS_ENDPOINT: http://s3:8333
    AWS_ALLOW_HTTP: "true"
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: colonnade
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret}
  depends_on:
    postgres:
      condition: service_healthy
    s3:
      condition: service_healthy
  deploy:
    replicas: 2
  tmpfs:
    - /tmp
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  api:
    <<: *colonnade
    command: [serve, --no-worker]
    ports:
      - 127.0.0.1:8000-8001:8000

  worker:
    <<: *colonnade
    command: [worker]
    # A worker has no port. /readyz counts the live ones.
    healthcheck:
      disable: true

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: colonnade
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=colonnade]
      interval: 5s
      retries: 20
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for a key, so the others stay inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.peers=none
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: colonnade
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret}
    # Also creates the bucket.
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          wget -q -O /dev/null http://127.0.0.1:8333/healthz &&
          { wget -q -O /dev/null http://127.0.0.1:8888/buckets/colonnade/ ||
          echo 's3.bucket.create -name colonnade' | weed shell -master=127.0.0.1:9333; }
      interval: 10s
      retries: 20
    volumes:
      - files:/data
    restart: unless-stopped

volumes:
  database:
  files:
