# From the top of the checkout:
#   docker build -f examples/docker/Dockerfile -t salesrank .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG RELEASE=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags="-s -w -X main.release=$RELEASE" -o /out/salesrank ./cmd/salesrank
RUN mkdir /out/versions

# It brings CA certificates for S3, time zones for --tz, and /tmp.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/salesrank /usr/local/bin/salesrank
COPY --from=build --chown=65532:65532 /out/versions /var/lib/salesrank
# A number, so that Kubernetes can enforce runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["salesrank"]
CMD ["--help"]
