# StoatMQ's settings. As installed, only this machine can connect, as guest with password guest.
#
#   stoatmq config reference     lists every setting
#   stoatmq config check         finds the mistakes in this file
#   systemctl reload stoatmq     applies users, certificates, routes, flow and the log's level
#   systemctl restart stoatmq    applies the rest
#
# To use an example below, remove the # that starts its lines.

database:
  # The service can write nowhere else, unless its unit is given ReadWritePaths=.
  data_dir: /var/lib/stoatmq

# AMQP 0-9-1. For other machines, use the host 0.0.0.0 and add a user: guest can't log in from there.
listeners:
  - name: amqp
    host: 127.0.0.1
    port: 5672
#  - name: amqps
#    host: 0.0.0.0
#    port: 5671
#    tls: true
#    cert_path: /etc/stoatmq/cert.pem
#    key_path: /etc/stoatmq/key.pem

# `stoatmq send` and `stoatmq tail` need this.
stomp:
  enable: true
  bind: 127.0.0.1
  port: 61613

# The dashboard, the management API, and STOMP over WebSocket at /ws.
admin:
  bind: 127.0.0.1
  port: 15672

# Prometheus' /metrics, without a login.
#metrics:
#  prometheus_listen: 127.0.0.1:15692

# Users can be added with `stoatmq users add`, or listed here, which removes guest.
# `stoatmq hash-password` prints what the file of the hash holds.
#security:
#  users:
#    - username: app
#      password_hash_file: /etc/stoatmq/app.hash
#      tags: [administrator]
#      permissions:
#        - {vhost: /, configure: ".*", write: ".*", read: ".*"}

# Publishers are blocked above this much memory, and those of persistent messages below this much
# free disk.
#flow:
#  memory_high_watermark_bytes: 1GiB
#  disk_free_limit_bytes: 1GiB

# Read them with `journalctl -u stoatmq`. The other format is json.
logs:
  level: info
  format: plain
