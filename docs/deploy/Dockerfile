# From the root of a checkout: docker build -f docs/deploy/Dockerfile -t tidegate .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/tidegate ./cmd/tidegate \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/tidegate /tidegate
# A new volume on /data takes this owner, so --data-dir can write to it.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
EXPOSE 7070
ENTRYPOINT ["/tidegate"]
# The default address is loopback, which nothing outside the container can reach.
CMD ["serve", "--http", ":7070", "--tcp", "off"]
