FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /shoal ./cmd/shoal

FROM debian:stable-slim
COPY --from=build /shoal /usr/local/bin/shoal
USER nobody
ENV SHOAL_LISTEN=0.0.0.0:3307
EXPOSE 3307 3380
ENTRYPOINT ["shoal"]
CMD ["serve"]
