# Two Shoal proxies in front of two nodes, each a replication group of three servers. See docs/running.md.
name: shoal-groups

x-server: &server
  image: mysql:8.4
  environment:
    MYSQL_ROOT_PASSWORD: ${NODE_PASSWORD:?set it to a password of letters and digits for the nodes}
    # Loading the time zones would give each server transactions of its own.
    MYSQL_INITDB_SKIP_TZINFO: "1"
  restart: unless-stopped

x-keeper: &keeper
  image: mysql:8.4
  entrypoint: [/bin/sh, /keep-group]
  environment:
    MYSQL_PWD: ${NODE_PASSWORD}
  volumes: ["./scripts/keep-group:/keep-group:ro"]
  init: true
  restart: unless-stopped

# A proxy ends if it finds no primary within 30 seconds, and is restarted until the groups have formed.
x-proxy: &proxy
  build: .
  environment:
    SHOAL_ROOT_PASSWORD: ${SHOAL_ROOT_PASSWORD:?set it to the password that clients log in with}
    SHOAL_NODE: >-
      mysql://root:${NODE_PASSWORD}@db0a,db0b,db0c
      mysql://root:${NODE_PASSWORD}@db1a,db1b,db1c
    SHOAL_HTTP: 0.0.0.0:3380
    # The page is published on the host's loopback only, but its visitors arrive from the bridge's address.
    SHOAL_HTTP_PLAIN_LOGIN: "true"
    SHOAL_DRAIN_TIMEOUT: 20s
  stop_grace_period: 30s
  depends_on: [group0, group1]
  restart: unless-stopped

services:
  db0a:
    <<: *server
    command: [--server-id=1, --report-host=db0a, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db0a:/var/lib/mysql"]
  db0b:
    <<: *server
    command: [--server-id=2, --report-host=db0b, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db0b:/var/lib/mysql"]
  db0c:
    <<: *server
    command: [--server-id=3, --report-host=db0c, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db0c:/var/lib/mysql"]
  group0:
    <<: *keeper
    command: [5e0a1000-0000-4000-8000-000000000000, "db0a:3306", "db0b:3306", "db0c:3306"]
    depends_on: [db0a, db0b, db0c]

  db1a:
    <<: *server
    command: [--server-id=4, --report-host=db1a, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db1a:/var/lib/mysql"]
  db1b:
    <<: *server
    command: [--server-id=5, --report-host=db1b, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db1b:/var/lib/mysql"]
  db1c:
    <<: *server
    command: [--server-id=6, --report-host=db1c, --gtid-mode=ON, --enforce-gtid-consistency, --local-infile=ON]
    volumes: ["db1c:/var/lib/mysql"]
  group1:
    <<: *keeper
    command: [5e0a1000-0000-4000-8000-000000000001, "db1a:3306", "db1b:3306", "db1c:3306"]
    depends_on: [db1a, db1b, db1c]

  proxy0:
    <<: *proxy
    ports: ["127.0.0.1:3307:3307", "127.0.0.1:3380:3380"]
  proxy1:
    <<: *proxy
    ports: ["127.0.0.1:3308:3307", "127.0.0.1:3381:3380"]

volumes:
  db0a:
  db0b:
  db0c:
  db1a:
  db1b:
  db1c:
