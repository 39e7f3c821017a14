# Two Shoal proxies in front of four MySQL nodes. See docs/running.md.
x-node: &node
  image: mysql:8.4
  command: [--local-infile=ON]
  environment:
    MYSQL_ROOT_PASSWORD: ${NODE_PASSWORD:?set it to a password of letters and digits for the nodes}
  healthcheck:
    # Over TCP, because the server that initializes the data listens only on its socket.
    test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
    interval: 2s
    timeout: 5s
    retries: 15
    start_period: 2m
  restart: unless-stopped

x-proxy: &proxy
  build: .
  environment:
    SHOAL_ROOT_PASSWORD: ${SHOAL_ROOT_PASSWORD:?set it to the password that clients log in with}
    SHOAL_NODE: >-
      mysql://root:${NODE_PASSWORD}@node0:3306
      mysql://root:${NODE_PASSWORD}@node1:3306
      mysql://root:${NODE_PASSWORD}@node2:3306
      mysql://root:${NODE_PASSWORD}@node3:3306
    SHOAL_HTTP: 0.0.0.0:3380
    # The page is published on the host's loopback only, but its visitors arrive from the bridge's address.
    SHOAL_HTTP_PLAIN_LOGIN: "true"
    SHOAL_DRAIN_TIMEOUT: 20s
  stop_grace_period: 30s
  depends_on:
    node0: {condition: service_healthy}
    node1: {condition: service_healthy}
    node2: {condition: service_healthy}
    node3: {condition: service_healthy}
  restart: unless-stopped

services:
  node0:
    <<: *node
    volumes: ["node0:/var/lib/mysql"]
  node1:
    <<: *node
    volumes: ["node1:/var/lib/mysql"]
  node2:
    <<: *node
    volumes: ["node2:/var/lib/mysql"]
  node3:
    <<: *node
    volumes: ["node3:/var/lib/mysql"]

  proxy0:
    <<: *proxy
    ports: ["127.0.0.1:3307:3307", "127.0.0.1:3380:3380"]
  proxy1:
    <<: *proxy
    ports: ["127.0.0.1:3308:3307", "127.0.0.1:3381:3380"]

volumes:
  node0:
  node1:
  node2:
  node3:
