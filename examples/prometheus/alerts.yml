# Alert rules for StoatMQ. List this file under rule_files, name the scrape job "stoatmq", and
# adjust the thresholds. docs/monitoring.md explains the series.
groups:
  - name: stoatmq-broker
    rules:
      - alert: StoatMQDown
        expr: up{job="stoatmq"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: StoatMQAlarm
        expr: stoatmq_alarm == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a {{ $labels.alarm }} alarm"
          description: Publishers may be blocked. `stoatmq status` says more.

      - alert: StoatMQDiskFillingUp
        expr: >
          predict_linear(rabbitmq_disk_space_available_bytes[1h], 6 * 3600)
          < rabbitmq_disk_space_available_limit_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "At this rate, {{ $labels.instance }} has a disk alarm within six hours"

      - alert: StoatMQMemoryHigh
        expr: rabbitmq_process_resident_memory_bytes > 0.8 * rabbitmq_resident_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to its memory alarm"

      - alert: StoatMQSlowSyncs
        expr: histogram_quantile(0.99, rate(stoatmq_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Syncs on {{ $labels.instance }} take {{ $value | humanizeDuration }}"
          description: Confirms and receipts of persistent messages wait for them.

      - alert: StoatMQCertificateExpiring
        expr: stoatmq_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.instance }} expires within two weeks"

  - name: stoatmq-cluster
    rules:
      - alert: StoatMQNodeOutOfService
        expr: stoatmq_cluster_in_service == 0 unless stoatmq_cluster_halted == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no leader that serves"
          description: "`stoatmq cluster status` on that node says why."

      - alert: StoatMQNodeHalted
        expr: stoatmq_cluster_halted == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has halted, and won't resume by itself"
          description: "`stoatmq cluster status` on that node says why."

      - alert: StoatMQNodeOutOfSync
        expr: stoatmq_cluster_member_in_sync == 0 and on (instance) stoatmq_cluster_is_leader == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The node {{ $labels.node }} is out of sync, and can't take over"

      - alert: StoatMQNoNodeToSpare
        expr: >
          stoatmq_cluster_in_sync_nodes <= stoatmq_cluster_min_in_sync
          and stoatmq_cluster_is_leader == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cluster of {{ $labels.instance }} has only {{ $value }} in sync"
          description: If one more node fails, publishers are blocked or service stops.

      - alert: StoatMQLeaderKeepsChanging
        expr: changes(stoatmq_cluster_epoch[15m]) > 5 and stoatmq_cluster_is_leader == 1
        labels: {severity: warning}
        annotations:
          summary: "The cluster of {{ $labels.instance }} changes its leader again and again"
          description: Look for a slow etcd, or a `cluster.lease_seconds` that is too short.

  - name: stoatmq-messages
    rules:
      - alert: StoatMQQueueStuck
        expr: stoatmq_queue_stuck{reason!="delayed"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} in {{ $labels.vhost }} is stuck: {{ $labels.reason }}"

      - alert: StoatMQOldMessages
        expr: stoatmq_queue_oldest_message_age_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            A message in {{ or $labels.queue "a queue without its own series" }} has waited for
            {{ $value | humanizeDuration }}

      - alert: StoatMQUnreadableMessages
        expr: stoatmq_stuck_queues{reason="unreadable"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't read a stored message; its log names the file"

      - alert: StoatMQUnroutableMessages
        expr: increase(rabbitmq_global_messages_unroutable_dropped_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} drops messages that match no queue"

      - alert: StoatMQRouteFailing
        expr: stoatmq_route_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The route {{ $labels.route }} is failing"

      - alert: StoatMQRouteParking
        expr: increase(stoatmq_route_parked_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The route {{ $labels.route }} parks messages that its broker refuses"
