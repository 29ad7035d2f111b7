# From the repository's root: docker build -f deploy/Dockerfile -t headway .
FROM rust:1.96-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --profile dist --locked --package headway && cp target/dist/headway /headway

# Commands and pipelines need a shell, so this is no distroless image.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/headway headway \
    && install -d -m 0700 -o headway -g headway /var/lib/headway
COPY --from=build /headway /usr/local/bin/headway
USER headway
ENV HEADWAY_STATE_DIR=/var/lib/headway
WORKDIR /var/lib/headway
VOLUME /var/lib/headway
EXPOSE 18790
HEALTHCHECK --interval=10s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:18790/readyz"]
# tini reaps the processes that commands leave behind.
ENTRYPOINT ["tini", "--", "headway"]
CMD ["serve", "--bind", "0.0.0.0"]
