FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN ./dev package && mv build/stoatmq_*.deb /stoatmq.deb

FROM debian:12-slim
COPY --from=build /stoatmq.deb /tmp/stoatmq.deb
# The user has a fixed number, so that a volume fits every build of the image. The settings are
# open to any other that `--user` names. Debian keeps only a package's latest version to pin.
# hadolint ignore=DL3008
RUN groupadd --system --gid 999 stoatmq \
    && useradd --system --uid 999 --gid 999 --home-dir /var/lib/stoatmq --shell /usr/sbin/nologin stoatmq \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates /tmp/stoatmq.deb \
    && rm -rf /tmp/stoatmq.deb /var/lib/apt/lists/* \
    && chmod 755 /etc/stoatmq
COPY packaging/container.yaml /etc/stoatmq/stoatmq.yaml

USER 999:999
VOLUME /var/lib/stoatmq
EXPOSE 5672 61613 15672
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["stoatmq", "health", "is-in-service"]
ENTRYPOINT ["stoatmq"]
