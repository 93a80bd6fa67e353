# `docker compose up` serves on 127.0.0.1:50051, on the CPU. Settings go in a file `.env` beside
# this one: SLUICE_RUNTIME=nvidia gives it the GPUs. See docs/deploy.md.
name: sluice

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # Rotates.

x-sluice: &sluice
  <<: *confined
  # One for each runtime, as that for the CPU has kernels for only one kind of GPU.
  image: sluice:${SLUICE_RUNTIME:-runc}
  pull_policy: never
  init: true
  # One user for all, who owns the socket, the secrets and the results.
  user: ${SLUICE_USER:-1000:1000}
  env_file:
    - path: .env
      required: false

x-server: &server
  <<: *sluice
  runtime: ${SLUICE_RUNTIME:-runc}
  # The server exits when a GPU fails, as only a new process can use it again.
  restart: unless-stopped
  # Keep it longer than SLUICE_DRAIN_SECONDS.
  stop_grace_period: ${SLUICE_STOP_GRACE:-40s}
  mem_limit: ${SLUICE_MEMORY_LIMIT:-0}
  ulimits:
    # -1, no limit, with a GPU. Else 1: nothing is pinned, and a rootless engine cannot grant -1.
    memlock: ${SLUICE_RUNTIME:+-}1

x-server-environment: &server-environment
  NVIDIA_VISIBLE_DEVICES: ${NVIDIA_VISIBLE_DEVICES:-all}
  SLUICE_METRICS_LISTEN: 0.0.0.0:9464

x-client: &client
  <<: *sluice
  environment:
    SLUICE_SERVER: unix:/tmp/sluice.sock
  working_dir: /work
  volumes:
    - socket:/tmp
    - ./docker/secrets:/run/secrets:ro
    - type: bind
      source: ${SLUICE_FOLDER:-.}
      target: /work
      bind:
        create_host_path: false
  network_mode: none
  healthcheck:
    disable: true
  depends_on:
    server:
      condition: service_healthy

services:
  server:
    <<: *server
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        - SLUICE_BASE
        - SLUICE_BUILD_BASE
        - SLUICE_CUDA_ARCHITECTURES
        - SLUICE_RUNTIME=${SLUICE_RUNTIME:-runc}
        - CMAKE_BUILD_PARALLEL_LEVEL
    environment:
      <<: *server-environment
      SLUICE_SHARED_MIB: ${SLUICE_SHARED_MIB:-1024}
    ports:
      - ${SLUICE_PUBLISH:-127.0.0.1:50051}:50051
    volumes:
      - socket:/tmp
      - ./docker/secrets:/run/secrets:ro

  client:
    <<: *client
    profiles: [client]
    entrypoint: [sluice]
    command: [info]

  load:
    <<: *client
    profiles: [load]
    entrypoint: [sluice, load]

  prometheus:
    <<: *confined
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - ${SLUICE_PUBLISH_PROMETHEUS:-127.0.0.1:9090}:9090
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  replica:
    <<: *server
    profiles: [balancer]
    scale: ${SLUICE_REPLICAS:-3}
    environment:
      <<: *server-environment
      # nginx speaks plain gRPC to them.
      SLUICE_TLS_CERT: ""
      SLUICE_TLS_KEY: ""
      SLUICE_TLS_CLIENT_CA: ""
    tmpfs: [/tmp]
    volumes:
      - ./docker/secrets:/run/secrets:ro

  balancer:
    <<: *confined
    profiles: [balancer]
    image: nginx:1.31-alpine
    user: ${SLUICE_USER:-1000:1000}
    entrypoint: [nginx, -p, /tmp, -e, stderr, -c, /etc/nginx/nginx.conf]
    restart: unless-stopped
    ports:
      - ${SLUICE_PUBLISH_BALANCER:-127.0.0.1:50052}:50051
    tmpfs: [/tmp]
    volumes:
      - ./docker/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./docker/secrets:/run/secrets:ro
    depends_on:
      replica:
        condition: service_healthy

volumes:
  prometheus:
  socket:
    driver_opts: {type: tmpfs, device: tmpfs, o: "mode=1777"}
