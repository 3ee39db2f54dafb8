# The image's settings. Variables such as STOATMQ_LOGS_LEVEL override them, and a file mounted at
# /etc/stoatmq/stoatmq.yaml replaces them. Every port listens on all of the container's addresses.
database:
  data_dir: /var/lib/stoatmq

stomp:
  enable: true
