# The images of `make images`, for those who prefer Docker. Each is a target:
#
#   docker build --target scheduler --tag coppice-scheduler:0.1.0 .
#
# It needs BuildKit. With --build-arg COMMIT=..., --version names that commit.

# Go cross-compiles much faster than an emulator would run it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH COMMIT
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make build COMMANDS='scheduler controller startgate' COMMIT="$COMMIT" && \
    mkdir /out && find bin -type f -exec mv {} /out \;

FROM scratch AS scheduler
COPY --from=build /out/scheduler /
USER 65532:65532
ENTRYPOINT ["/scheduler"]

FROM scratch AS controller
COPY --from=build /out/controller /
# It fetches charts over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
ENTRYPOINT ["/controller"]

FROM scratch AS startgate
COPY --from=build /out/startgate /
USER 65532:65532
ENTRYPOINT ["/startgate"]
