# Sluice on a slim base. It needs no CUDA image: NVIDIA's runtime brings the driver.

# Any image with glibc 2.34 or later.
ARG SLUICE_BASE=debian:12-slim
# Any such image with bash and apt.
ARG SLUICE_BUILD_BASE=debian:12-slim

FROM ${SLUICE_BUILD_BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /src

# The environment first, so that a change to the code keeps its layer.
COPY dev environment.yml ./
COPY tools/environment.sh tools/
RUN ./dev run true

COPY . .
ARG SLUICE_CUDA_ARCHITECTURES
ARG CMAKE_BUILD_PARALLEL_LEVEL
# Compose's runtime. Under runc no GPU is seen, so the quickest architecture to compile will do.
ARG SLUICE_RUNTIME
RUN --mount=type=cache,target=/root/.cache/ccache \
    if [ "$SLUICE_RUNTIME" = runc ]; then : "${SLUICE_CUDA_ARCHITECTURES:=75}"; fi && \
    SLUICE_CUDA_ARCHITECTURES=$SLUICE_CUDA_ARCHITECTURES ./dev install /opt/sluice

FROM ${SLUICE_BASE}
COPY --from=build /opt/sluice /opt/sluice
# The roots for `sluice --tls`.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# GKE mounts the driver in /usr/local/nvidia, and does not tell the loader.
ENV PATH=/opt/sluice/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    SLUICE_LISTEN=0.0.0.0:50051,unix:/tmp/sluice.sock
USER 65532:65532
EXPOSE 50051
# The socket stays plain when the port has TLS.
HEALTHCHECK --interval=5s --timeout=10s --start-period=60s \
    CMD ["sluice", "health", "--server", "unix:/tmp/sluice.sock"]
CMD ["sluice-server"]
