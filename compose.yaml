# One broker, reachable from this machine only. docs/install.md says how to add its first user.
services:
  stoatmq:
    build: .
    ports:
      - 127.0.0.1:5672:5672 # AMQP
      - 127.0.0.1:61613:61613 # STOMP
      - 127.0.0.1:15672:15672 # dashboard, API and WebSocket
    environment:
      STOATMQ_LOGS_FORMAT: plain
      STOATMQ_FLOW_DISK_FREE_LIMIT_BYTES: 1GiB
    volumes:
      - data:/var/lib/stoatmq
    # The image has the user and the health check.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s
    restart: unless-stopped

volumes:
  data:
