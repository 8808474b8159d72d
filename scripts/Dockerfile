# docker build -f scripts/Dockerfile -t ssh-mcp .
# docker run -i --rm --init --user "$(id -u):$(id -g)" -v ~/.ssh:/home/ssh-mcp/.ssh:ro ssh-mcp
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /ssh-mcp ./cmd/ssh-mcp

FROM debian:bookworm-slim
# With no other account listed, every uid has the same home, for ssh and for the static binary alike.
RUN apt-get update \
 && apt-get install -y --no-install-recommends openssh-client libnss-wrapper \
 && rm -rf /var/lib/apt/lists/* \
 && printf '%s\n' 'root:x:0:0::/home/ssh-mcp:/bin/sh' 'ssh-mcp:x:10001:10001::/home/ssh-mcp:/bin/sh' >/etc/passwd \
 && install -d -o 10001 -g 10001 /home/ssh-mcp
COPY --from=build /ssh-mcp /usr/local/bin/ssh-mcp
COPY scripts/entrypoint /usr/local/bin/entrypoint
ENV HOME=/home/ssh-mcp USER=ssh-mcp
USER 10001:10001
ENTRYPOINT ["/usr/local/bin/entrypoint"]
