# One image with all four programs. docs/install.md shows how to run each daemon.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && packaging/image /image

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image /
ENV PATH=/usr/bin
USER 65534:65534
VOLUME /var/lib/ganglia
EXPOSE 8640 8649 8649/udp 8651 8652 8653
CMD ["gmond", "--foreground"]
