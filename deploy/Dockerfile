# From the repository's root: docker build -f deploy/Dockerfile -t ptc-host .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin ptc-host

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/ptc-host /usr/local/bin/ptc-host
USER 65532:65532
ENV XDG_CACHE_HOME=/cache
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/ptc-host"]
CMD ["serve", "--listen", "0.0.0.0:8080", "--config", "/etc/ptc-host/ptc.toml"]
