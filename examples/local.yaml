# A broker for development, reachable from this machine only. `./dev run` starts it.
# Every setting is described in docs/settings.md.
database:
  data_dir: ./data

listeners:
  - name: amqp
    host: 127.0.0.1
    port: 5672

stomp:
  enable: true
  bind: 127.0.0.1
  port: 61613

# STOMP over WebSocket is at ws://127.0.0.1:15672/ws.
admin:
  bind: 127.0.0.1
  port: 15672

logs:
  level: info
  format: plain
