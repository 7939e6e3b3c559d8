# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t bedside .
#   docker build -f deploy/Dockerfile --target gpu -t bedside-gpu .

FROM python:3.14-slim-trixie AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libkrb5-dev
COPY . /source
WORKDIR /source
RUN python -m venv /opt/bedside && /opt/bedside/bin/pip install --no-cache-dir -c constraints.txt '.[postgres,kerberos]'

FROM build AS build-gpu
RUN /opt/bedside/bin/pip install --no-cache-dir -c constraints.txt '.[gpu]'

FROM python:3.14-slim-trixie AS base
RUN apt-get update && apt-get install -y --no-install-recommends libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/bedside --create-home bedside
# The server refuses this address until it is given TLS and a kind of caller identity.
ENV PATH=/opt/bedside/bin:$PATH \
    BEDSIDE_LISTEN=0.0.0.0:50051 \
    BEDSIDE_METRICS=0.0.0.0:9090 \
    BEDSIDE_DATA_DIR=/var/lib/bedside
USER 10001
EXPOSE 50051 9090
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/ready', timeout=3)"]
ENTRYPOINT ["bedside"]
CMD ["serve"]

# The CUDA libraries come as wheels; NVIDIA's container runtime brings the driver.
FROM base AS gpu
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/bedside /opt/bedside

FROM base AS cpu
COPY --from=build /opt/bedside /opt/bedside
