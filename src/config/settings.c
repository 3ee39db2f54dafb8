#include "config/settings.h"

#include "config/rows.h"

#define AMOUNT_MAX_BYTES (UINT64_C(1) << 63)
#define SEGMENT_MAX_BYTES (2 * GIB)

#define FORM(member) FIELD(member), .is_form = true
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name */
#define USERS(member) LIST(member, struct user_config, user), .max = 10000, .reloads = true
#define PATTERN(right)                                                                        \
    SETTING_PATTERN, offsetof(struct permission_config, patterns[right]), .default_text = "", \
                                                                          .max = PATTERN_MAX_BYTES
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
static const struct setting database[] = {
    {"data_dir", "Holds the log in `<data_dir>/wal`, and checkpoints in `<data_dir>/meta`.",
     SETTING_PATH, FIELD(database.data_dir),
     .default_text = "./data", .min = 1, .max = PATH_MAX_BYTES},
    {"wal_segment_size",
     "The size of one segment of the log. If it is not given, 16 MiB will do while consumers "
     "keep up.",
     SETTING_SIZE, FORM(database.wal_segment_size_bytes),
     .default_text = "256MiB", .min = MIB, .max = SEGMENT_MAX_BYTES},
    {"wal_segment_count",
     "Past this many segments a warning is logged, and compaction runs wherever it gains "
     "anything. The log goes on growing: live data is never overwritten.",
     SETTING_NUMBER, FIELD(database.wal_segment_count),
     .default_text = "64", .min = 1, .max = 1000000},
    {"auto_snapshot_after_ops",
     "A checkpoint is taken after this many changes to definitions. "
     "If it is not given, it grows to half the count of definitions.",
     SETTING_NUMBER, FIELD(database.auto_snapshot_after_ops),
     .default_text = "10000", .min = 1, .max = 1000000000},
};

static const char *const flush_modes[] = {
    [FLUSH_ALWAYS] = "always", [FLUSH_EVERY_N] = "every_n", [FLUSH_INTERVAL_MS] = "interval_ms",
    NULL,
};
static const char *const backlog_policies[] = {
    [BACKLOG_QUOTA_BLOCK] = "block", [BACKLOG_QUOTA_REJECT] = "reject",
    [BACKLOG_QUOTA_REJECT_DLX] = "reject-dlx", NULL,
};

static const struct setting durable[] = {
    {"path", "Holds the log, instead of `<data_dir>/wal`.",
     SETTING_PATH, FIELD(durable.path), OPTIONAL_PATH},
    {"segment_mb", "`database.wal_segment_size`, in MiB.",
     SETTING_NUMBER, FORM(database.wal_segment_size_bytes), .unit_bytes = MIB,
     .is_alias = true, .may_be_unset = true, .min = 1, .max = SEGMENT_MAX_BYTES / MIB},
    {"segment_max_messages",
     "A segment is sealed after this many messages, even if it has room. `0` is no limit.",
     SETTING_NUMBER, FIELD(durable.segment_max_messages), .default_text = "0", .max = UINT32_MAX},
    {"flush_mode",
     "With `always`, a confirm or receipt waits for the sync that covers its message. With the "
     "others it waits for the write, which outlives a killed process but not a power cut.",
     SETTING_CHOICE, FIELD(durable.flush.mode), .default_text = "always", .choices = flush_modes},
    {"flush_every_n",
     "With `every_n`: the most messages that a power cut can lose. An idle log is synced within a "
     "second.",
     SETTING_NUMBER, FIELD(durable.flush.every_n),
     .default_text = "1000", .min = 1, .max = INT32_MAX},
    {"flush_interval_ms",
     "With `interval_ms`: the most milliseconds of messages that a power cut can lose.",
     SETTING_NUMBER, FIELD(durable.flush.interval_ms),
     .default_text = "100", .min = 1, .max = INT32_MAX},
    {"ack_flush_every_n",
     "Acknowledgements are written, without a sync, once there are this many, or after 100 ms.",
     SETTING_NUMBER, FIELD(durable.flush.ack_every_n),
     .default_text = "10000", .min = 1, .max = INT32_MAX},
    {"ack_fsync_on_full", "They are synced as soon as every message of a segment is acknowledged.",
     SETTING_BOOLEAN, FIELD(durable.flush.ack_syncs_when_full), .default_text = "true"},
    {"quota_bytes",
     "Limits the bodies of unacknowledged persistent messages in durable queues, counted once for "
     "each queue. Streams don't count. `0` is no limit.",
     SETTING_SIZE, FIELD(durable.quota.limit_bytes), .default_text = "0", .max = AMOUNT_MAX_BYTES},
    {"quota_policy",
     "Over that limit, `block` withholds confirms and then stops reading from the publisher, and "
     "`reject` refuses the message. `reject-dlx` dead-letters it, but refuses it past twice the "
     "limit or without a route.",
     SETTING_CHOICE, FIELD(durable.quota.policy),
     .default_text = "block", .choices = backlog_policies},
    {"partial_compaction_threshold",
     "The share of a segment's messages that must be finished before it is compacted.",
     SETTING_FRACTION, FIELD(durable.compaction.threshold), .default_text = "0.5"},
    {"partial_compaction_interval_secs", "How often the broker looks for such segments.",
     SETTING_NUMBER, FIELD(durable.compaction.interval_s),
     .default_text = "5", .min = 1, .max = INT32_MAX},
    {"partial_compaction_min_reclaim_ratio",
     "What a compaction must give back, as a share of the files that it replaces.",
     SETTING_FRACTION, FIELD(durable.compaction.min_reclaim_ratio), .default_text = "0.25"},
    {"partial_compaction_min_reclaim_bytes", "What it must give back in bytes.",
     SETTING_SIZE, FIELD(durable.compaction.min_reclaim_bytes),
     .default_text = "64KiB", .max = AMOUNT_MAX_BYTES},
    {"remap_max_entries",
     "The most live messages that one step of compaction moves. The next goes on from there.",
     SETTING_NUMBER, FIELD(durable.compaction.step_messages),
     .default_text = "100000", .min = 1, .max = INT32_MAX},
};

static const struct setting meta[] = {
    {"path", "Holds the checkpoints, instead of `<data_dir>/meta`.",
     SETTING_PATH, FIELD(meta.path), OPTIONAL_PATH},
};

static const char *const disk_policies[] = {
    [DISK_QUOTA_NONE] = "none", [DISK_QUOTA_WARN] = "warn", [DISK_QUOTA_BLOCK] = "block", NULL,
};

static const struct setting quota[] = {
    {"policy",
     "Over the limit, `warn` logs and raises an alarm, and `block` blocks publishers too. Both "
     "need a limit above 0.",
     SETTING_CHOICE, FIELD(quota.policy), .default_text = "none", .choices = disk_policies},
    {"limit_bytes",
     "Limits what the log and checkpoints have written. Space that is only preallocated doesn't "
     "count.",
     SETTING_SIZE, FIELD(quota.limit_bytes), .default_text = "0", .max = AMOUNT_MAX_BYTES},
};

static const struct setting flow[] = {
    {"memory_high_watermark_bytes",
     "The high mark: with more resident memory than this, every publisher is blocked.",
     SETTING_SIZE, FORM(flow.marks.memory_high_bytes),
     .default_text = "1GiB", .min = 1, .max = AMOUNT_MAX_BYTES},
    {"high_gb", "The high mark, in GiB.",
     SETTING_NUMBER, FORM(flow.marks.memory_high_bytes), .unit_bytes = GIB,
     .is_alias = true, .may_be_unset = true, .min = 1, .max = AMOUNT_MAX_BYTES / GIB},
    {"bytes_high_wm", "The high mark, unless `high_gb` is given.",
     SETTING_SIZE, FORM(flow.marks.memory_high_bytes), .yields_to = "high_gb",
     .is_alias = true, .may_be_unset = true, .min = 1, .max = AMOUNT_MAX_BYTES},
    {"low_gb",
     "The low mark in GiB: publishers go on once resident memory is down to it. It can't be above "
     "the high mark, and is 75% of that by default.",
     SETTING_NUMBER, FORM(flow.marks.memory_low_bytes), .unit_bytes = GIB,
     .is_alias = true, .may_be_unset = true, .min = 1, .max = AMOUNT_MAX_BYTES / GIB},
    {"bytes_low_wm", "The low mark, unless `low_gb` is given.",
     SETTING_SIZE, FORM(flow.marks.memory_low_bytes), .yields_to = "low_gb",
     .may_be_unset = true, .min = 1, .max = AMOUNT_MAX_BYTES},
    {"disk_free_limit_bytes",
     "The disk mark: with less free space than this, publishers of persistent messages are "
     "blocked. `0` turns it off.",
     SETTING_SIZE, FORM(flow.marks.disk_free_bytes),
     .default_text = "1GiB", .max = AMOUNT_MAX_BYTES},
    {"disk_min_free_gb", "The disk mark, in GiB.",
     SETTING_NUMBER, FORM(flow.marks.disk_free_bytes), .unit_bytes = GIB,
     .is_alias = true, .may_be_unset = true, .max = AMOUNT_MAX_BYTES / GIB},
    {"disk_min_free_bytes", "The disk mark, unless `disk_min_free_gb` is given.",
     SETTING_SIZE, FORM(flow.marks.disk_free_bytes), .yields_to = "disk_min_free_gb",
     .is_alias = true, .may_be_unset = true, .max = AMOUNT_MAX_BYTES},
};

static const struct setting listener[] = {
    {"name", "What logs and errors call the listener.",
     SETTING_NAME, offsetof(struct listener_config, name),
     .default_item_text = "amqp", .min = 1, .max = 255, .is_unique = true},
    {"host", "The address to listen on.",
     SETTING_HOST, offsetof(struct listener_config, host),
     .default_text = "0.0.0.0", .min = 1, .max = HOST_MAX_BYTES},
    {"port", "The TCP port to listen on.",
     SETTING_NUMBER, offsetof(struct listener_config, port),
     .default_item_text = "5672", .min = 1, .max = UINT16_MAX},
    {"tls", "Clients connect with [TLS](tls.md). Needs `cert_path` and `key_path`.",
     SETTING_BOOLEAN, offsetof(struct listener_config, tls), .default_text = "false"},
    {"cert_path", "The PEM file of the certificate and its chain.",
     SETTING_PATH, offsetof(struct listener_config, cert_path), OPTIONAL_PATH, .reloads = true},
    {"key_path", "The PEM file of the private key.",
     SETTING_PATH, offsetof(struct listener_config, key_path), OPTIONAL_PATH, .reloads = true},
    {"client_ca_path", "The PEM file of the authorities that sign clients' certificates.",
     SETTING_PATH, offsetof(struct listener_config, client_ca_path), OPTIONAL_PATH,
     .reloads = true},
};

static const struct setting vhost[] = {
    {"name",
     "Created at start if it is missing. One that is dropped from the list keeps existing, with "
     "its data.",
     SETTING_NAME, offsetof(struct vhost_config, name),
     .default_item_text = "/", .min = 1, .max = 255, .is_unique = true},
};

static const struct setting heartbeat[] = {
    {"server_interval",
     "Proposed in `connection.tune`; the client's answer stands. `0` proposes none.",
     SETTING_DURATION, FIELD(heartbeat.server_interval_ms),
     .default_text = "30s", .max = UINT16_MAX * SECOND_MS, .in_whole_seconds = true},
    {"timeout",
     "How long a client that accepts the proposal may stay silent. It must be longer than the "
     "interval.",
     SETTING_DURATION, FIELD(heartbeat.timeout_ms),
     .default_text = "60s", .min = SECOND_MS, .max = 7 * DAY_MS},
};

static const struct setting amqp[] = {
    {"max_message_size", "The largest body that a client may publish.",
     SETTING_SIZE, FIELD(amqp.max_message_size_bytes),
     .default_text = "128MiB", .min = 1, .max = GIB},
};

static const struct setting origin[] = {
    {"origin", "The origin of a web page.",
     SETTING_ORIGIN, offsetof(struct origin_config, origin),
     .default_item_text = "http://localhost", .min = 1, .max = 512},
};

static const char *const default_patterns[] = {
    [STOMP_DEFAULT_EVENTS] = "events", [STOMP_DEFAULT_QUEUES] = "queues",
    [STOMP_DEFAULT_STORE] = "store", [STOMP_DEFAULT_NONE] = "none", NULL,
};

static const struct setting stomp[] = {
    {"enable", "Whether STOMP is served at all.",
     SETTING_BOOLEAN, FIELD(stomp.enable), .default_text = "false",
     .kubemq_variable = "CONNECTORS_STOMP_ENABLE"},
    {"bind", "The address of the three ports below.",
     SETTING_HOST, FIELD(stomp.bind), .default_text = "0.0.0.0", .min = 1, .max = HOST_MAX_BYTES},
    {"port", "Plain TCP.",
     SETTING_PORT, FIELD(stomp.port), .default_text = "61613", .min = 1, .max = UINT16_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_PORT"},
    {"tls_port", "TLS. It opens only if `security.cert` and `security.key` are set.",
     SETTING_PORT, FIELD(stomp.tls_port), .default_text = "61614", .min = 1, .max = UINT16_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_TLS_PORT"},
    {"ws_port", "WebSocket, besides `/ws` on the admin port.",
     SETTING_PORT, FIELD(stomp.ws_port), .default_text = "", .min = 1, .max = UINT16_MAX},
    {"ws_tls", "That port speaks TLS, with `security.cert`.",
     SETTING_BOOLEAN, FIELD(stomp.ws_tls), .default_text = "false"},
    {"ws_origins",
     "A web page can be `guest` or anonymous only if its origin is loopback or listed here, as in "
     "`https://app.example.com`. No paths or wildcards.",
     LIST(stomp.ws_origins, struct origin_config, origin),
     .is_plain = true, .may_be_text = true, .max = 1000},
    {"default_pattern", "What a destination without a leading `/` is. `none` refuses it.",
     SETTING_CHOICE, FIELD(stomp.default_pattern),
     .default_text = "events", .choices = default_patterns,
     .kubemq_variable = "CONNECTORS_STOMP_DEFAULT_PATTERN"},
    {"sub_buff_size",
     "How many of the newest events are kept for an `ack:auto` subscriber that has stopped "
     "reading.",
     SETTING_NUMBER, FIELD(stomp.sub_buff_size), .default_text = "100", .min = 1, .max = 10000,
     .kubemq_variable = "CONNECTORS_STOMP_SUB_BUFF_SIZE"},
    {"max_connections", "Counted as sockets are accepted. `0` is no limit.",
     SETTING_NUMBER, FIELD(stomp.max_connections), .default_text = "1000", .max = INT32_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_MAX_CONNECTIONS"},
    {"max_body_size", "The largest body of a frame.",
     SETTING_SIZE, FIELD(stomp.max_body_size_bytes),
     .default_text = "100MiB", .min = 1, .max = GIB,
     .kubemq_variable = "CONNECTORS_STOMP_MAX_BODY_SIZE"},
    {"heartbeat_ms",
     "The interval offered in `CONNECTED`, for both directions. `0` offers no heart-beats.",
     SETTING_NUMBER, FIELD(stomp.heartbeat_ms), .default_text = "10000", .max = INT32_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_HEARTBEAT_MS"},
    {"queue_ack_timeout_seconds",
     "A delivery from a queue that isn't acknowledged in this time is requeued.",
     SETTING_NUMBER, FIELD(stomp.queue_ack_timeout_s),
     .default_text = "30", .min = 1, .max = INT32_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_QUEUE_ACK_TIMEOUT_SECONDS"},
    {"rpc_timeout_seconds",
     "How long a command or query waits for its reply. A `timeout` header can only shorten it.",
     SETTING_NUMBER, FIELD(stomp.rpc_timeout_s), .default_text = "30", .min = 1, .max = INT32_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_RPC_TIMEOUT_SECONDS"},
    {"rpc_max_pending", "How many commands and queries may wait for replies, over all connections.",
     SETTING_NUMBER, FIELD(stomp.rpc_max_pending),
     .default_text = "1024", .min = 1, .max = INT32_MAX,
     .kubemq_variable = "CONNECTORS_STOMP_RPC_MAX_PENDING"},
};

static const struct setting streams[] = {
    {"max_age", "How long a stream keeps a message. `0` is no limit.",
     SETTING_DURATION, FIELD(streams.max_age_ms), .default_text = "7d", .max = 36500 * DAY_MS},
    {"max_size", "How many bytes each stream keeps; the oldest messages go first. `0` is no limit.",
     SETTING_SIZE, FIELD(streams.max_size_bytes), .default_text = "0", .max = GIB * MIB},
};

static const struct setting admin[] = {
    {"bind", "The address to listen on.",
     SETTING_HOST, FIELD(admin.listener.host),
     .default_text = "0.0.0.0", .min = 1, .max = HOST_MAX_BYTES},
    {"port", "The TCP port to listen on.",
     SETTING_PORT, FIELD(admin.listener.port),
     .default_text = "15672", .min = 1, .max = UINT16_MAX},
    {"tls", "It speaks [TLS](tls.md), with the files below or else with `security.cert`.",
     SETTING_BOOLEAN, FIELD(admin.listener.tls), .default_text = "false"},
    {"cert_path", "The PEM file of the certificate and its chain.",
     SETTING_PATH, FIELD(admin.listener.cert_path), OPTIONAL_PATH, .reloads = true},
    {"key_path", "The PEM file of the private key.",
     SETTING_PATH, FIELD(admin.listener.key_path), OPTIONAL_PATH, .reloads = true},
    {"client_ca_path", "The PEM file of the authorities that sign clients' certificates.",
     SETTING_PATH, FIELD(admin.listener.client_ca_path), OPTIONAL_PATH, .reloads = true},
};

static const struct setting metrics[] = {
    {"prometheus_listen",
     "Where to serve `/metrics`, such as `127.0.0.1:9090` or `[::1]:9090`. It asks for no login.",
     SETTING_ADDRESS, FIELD(metrics.prometheus_listen), .default_text = "", .max = 300},
    {"tls", "That port speaks TLS, with `security.cert`.",
     SETTING_BOOLEAN, FIELD(metrics.tls), .default_text = "false"},
};

static const struct setting network_tls[] = {
    {"port",
     "The port of the first listener with TLS. If that has to be added, the default is 5671.",
     SETTING_NUMBER, FIELD(network.secure.port), .may_be_unset = true, .min = 1, .max = UINT16_MAX},
    {"cert_path", "Its `cert_path`.",
     SETTING_PATH, FIELD(network.secure.cert_path), OPTIONAL_PATH, .reloads = true},
    {"key_path", "Its `key_path`.",
     SETTING_PATH, FIELD(network.secure.key_path), OPTIONAL_PATH, .reloads = true},
    {"client_ca_path", "Its `client_ca_path`.",
     SETTING_PATH, FIELD(network.secure.client_ca_path), OPTIONAL_PATH, .reloads = true},
};

static const struct setting network[] = {
    {"bind", "The host of every listener.",
     SETTING_HOST, FIELD(network.plain.host),
     .is_alias = true, .may_be_unset = true, .min = 1, .max = HOST_MAX_BYTES},
    {"port", "The port of the first listener without TLS.",
     SETTING_NUMBER, FIELD(network.plain.port),
     .is_alias = true, .may_be_unset = true, .min = 1, .max = UINT16_MAX},
    {"tls", "The first listener with TLS, which is added if there is none.", SECTION(network_tls),
     .is_alias = true},
    {"max_connections",
     "How many connections all ports take together. `0` leaves it to `ulimit -n`.",
     SETTING_NUMBER, FIELD(network.max_connections), .default_text = "0", .max = INT32_MAX},
};

static const struct setting permission[] = {
    {"vhost", "The virtual hosts that this entry is for, as a pattern for the whole name.",
     SETTING_PATTERN, offsetof(struct permission_config, vhost),
     .min = 1, .max = PATTERN_MAX_BYTES},
    {"configure", "The names that the user may declare and delete.", PATTERN(RIGHT_CONFIGURE)},
    {"write", "The exchanges that it may publish to, and what it may bind.", PATTERN(RIGHT_WRITE)},
    {"read", "The queues that it may read, and what it may bind to.", PATTERN(RIGHT_READ)},
};

static const struct setting topic_permission[] = {
    {"vhost", "The virtual hosts that this entry is for, as a pattern for the whole name.",
     SETTING_PATTERN, offsetof(struct permission_config, vhost),
     .min = 1, .max = PATTERN_MAX_BYTES},
    {"exchange", "The name of a topic exchange.",
     SETTING_NAME, offsetof(struct permission_config, exchange),
     .default_text = "amq.topic", .min = 1, .max = 255},
    {"write", "The routing keys that the user may publish there.", PATTERN(RIGHT_WRITE)},
    {"read", "The keys that it may bind or subscribe with.", PATTERN(RIGHT_READ)},
};

static const struct setting tag[] = {
    {"tag", "A tag.",
     SETTING_NAME, offsetof(struct tag_config, tag),
     .default_item_text = "management", .min = 1, .max = 255},
};

static const struct setting user[] = {
    {"username", "The name to log in with, or a certificate's common name.",
     SETTING_NAME, offsetof(struct user_config, username), .min = 1, .max = 255, .is_unique = true},
    {"password_hash",
     "What `stoatmq hash-password` prints, or RabbitMQ's salted SHA-256 or SHA-512. Without one, "
     "no password is right.",
     SETTING_HASH, offsetof(struct user_config, password_hash), .default_text = "", .max = 255},
    {"password_hash_file", "A file that holds the hash instead.",
     SETTING_PATH, offsetof(struct user_config, password_hash_file), OPTIONAL_PATH},
    {"tags",
     "Such as `administrator`, `monitoring`, `policymaker`, `management` or `impersonator`.",
     LIST_IN(struct user_config, tags, struct tag_config, tag),
     .is_plain = true, .may_be_text = true, .max = 64},
    {"permissions",
     "What the user may do with queues and exchanges. A pattern is a regular expression of up to "
     "4096\n"
     "bytes, and the empty one grants nothing.",
     LIST_IN(struct user_config, permissions, struct permission_config, permission), .max = 10000},
    {"topic_permissions", "Further limits on topic exchanges, by routing key.",
     LIST_IN(struct user_config, topic_permissions, struct permission_config, topic_permission),
     .max = 10000},
};

static const char *const acl_policies[] = {[ACL_DENY] = "deny", [ACL_ALLOW] = "allow", NULL};

static const struct setting acl[] = {
    {"default_policy", "Decides for a user who has no permissions for a virtual host.",
     SETTING_CHOICE, FIELD(acl.default_policy), .default_text = "deny", .choices = acl_policies},
    {"file_path",
     "A YAML file with a list of `users`, like `security.users`. It is "
     "[watched](configuration.md#the-acl-file).",
     SETTING_PATH, FIELD(acl.file_path), OPTIONAL_PATH},
};

static const struct setting acl_file[] = {
    {"users", "Who may log in.", USERS(acl.users)},
};

static const struct setting cert_pem[] = {
    {"filename", "The PEM file of the certificate and its chain.",
     SETTING_PATH, FIELD(security.cert.filename), OPTIONAL_PATH,
     .kubemq_variable = "SECURITY_CERT_FILENAME"},
    {"data", "The PEM text itself, which wins over the file.",
     SETTING_PEM, FIELD(security.cert.data), .default_text = "", .max = MIB,
     .kubemq_variable = "SECURITY_CERT_DATA"},
};

static const struct setting key_pem[] = {
    {"filename", "The PEM file of the private key.",
     SETTING_PATH, FIELD(security.key.filename), OPTIONAL_PATH,
     .kubemq_variable = "SECURITY_KEY_FILENAME"},
    {"data", "The PEM text itself, which wins over the file. It is never shown.",
     SETTING_PEM, FIELD(security.key.data), .default_text = "", .max = MIB,
     .kubemq_variable = "SECURITY_KEY_DATA"},
};

static const struct setting ca_pem[] = {
    {"filename",
     "The PEM file of the authorities. With it, a client must show a certificate that one of them "
     "signed.",
     SETTING_PATH, FIELD(security.ca.filename), OPTIONAL_PATH,
     .kubemq_variable = "SECURITY_CA_FILENAME"},
    {"data", "The PEM text itself, which wins over the file.",
     SETTING_PEM, FIELD(security.ca.data), .default_text = "", .max = MIB,
     .kubemq_variable = "SECURITY_CA_DATA"},
};

static const struct setting security[] = {
    {"users",
     "Who may log in; see [Security](security.md). Once this or `acl.file_path` is set, there is "
     "no\n"
     "built-in `guest`.",
     USERS(security.users)},
    {"cert", "The server-wide certificate, which opens the STOMP TLS port.", SECTION(cert_pem)},
    {"key", "Its private key.", SECTION(key_pem)},
    {"ca", "Who must have signed the certificates of its clients.", SECTION(ca_pem)},
    {"anonymous_user",
     "The user of STOMP connections that give no login, from any host. Without it, only the "
     "built-in `guest` stands in, and only on loopback.",
     SETTING_NAME, FIELD(security.anonymous_user), .default_text = "", .max = 255},
};

static const char *const log_levels[] = {
    [LOGGER_TRACE] = "trace", [LOGGER_DEBUG] = "debug", [LOGGER_INFO] = "info",
    [LOGGER_WARN] = "warn", [LOGGER_ERROR] = "error", NULL,
};
static const char *const log_formats[] = {[LOGGER_JSON] = "json", [LOGGER_PLAIN] = "plain", NULL};

static const struct setting logs[] = {
    {"level", "The least severe level that is logged.",
     SETTING_CHOICE, FIELD(logs.level), .default_text = "info", .choices = log_levels,
     .reloads = true},
    {"format", "One JSON object to a line, or text for people.",
     SETTING_CHOICE, FIELD(logs.format), .default_text = "json", .choices = log_formats},
};

static const struct setting sections[] = {
    {"database",
     "Where and how data is stored. [Durability](durability.md) explains the log, its syncs, "
     "compaction\n"
     "and the quotas.",
     SECTION(database)},
    {"durable", "How the log is synced, limited and compacted.", SECTION(durable)},
    {"meta", "Where checkpoints are stored.", SECTION(meta)},
    {"quota", "How much of the disk may be used.", SECTION(quota)},
    {"flow",
     "These marks block publishers, and AMQP clients are told with `connection.blocked`. "
     "Consumers always\n"
     "go on. Each mark has [several forms](configuration.md#settings-with-several-forms).\n\n"
     "The default high mark is 60% of the process's memory limit, if that comes to less than "
     "1GiB. The\n"
     "limit is the tightest one on its cgroup or on any above it, v2 or v1, under "
     "`/sys/fs/cgroup`.",
     SECTION(flow), .reloads = true},
    {"x_death_max_entries", "The `x-death` header keeps this many of its newest entries.",
     SETTING_NUMBER, FIELD(x_death_max_entries), .default_text = "100", .min = 1, .max = INT32_MAX},
    {"listeners",
     "Where AMQP clients connect. By default there is one listener, named `amqp`, on "
     "`0.0.0.0:5672`.",
     LIST(listeners, struct listener_config, listener), .min = 1, .max = 64},
    {"network",
     "[Another way](configuration.md#two-ways-to-write-listeners) to write listeners, and the "
     "limit on\n"
     "connections.",
     SECTION(network)},
    {"vhosts",
     "The virtual hosts. By default there is just `/`; a list that you write must name `/` if you "
     "want it.",
     LIST(vhosts, struct vhost_config, vhost), .min = 1, .max = 10000},
    {"heartbeat",
     "How dead AMQP connections are noticed. A client that answers with another interval may stay "
     "silent\n"
     "for that interval × `timeout` ÷ `server_interval`. While `server_interval` is `0`, one that "
     "still\n"
     "asks for heartbeats has two of its intervals, and a `timeout` in the same file is an error.",
     SECTION(heartbeat)},
    {"amqp", "Limits on AMQP clients.", SECTION(amqp)},
    {"stomp",
     "Where STOMP clients connect, and their limits. With STOMP enabled, at least one of its "
     "three ports\n"
     "must be set. With STOMP disabled, none of the other values here is checked.",
     SECTION(stomp),
     .kubemq_section = "Connectors.Stomp"},
    {"streams", "How much a stream keeps.", SECTION(streams)},
    {"admin",
     "The port of the [management API](api.md), the [dashboard](dashboard.md), Keycloak's webhook\n"
     "and STOMP over WebSocket. If it is taken, the start fails; but with STOMP off, no route and no\n"
     "key of `admin` or `keycloak`, that is only a warning.",
     SECTION(admin)},
    {"metrics",
     "A port for Prometheus. [Monitoring](monitoring.md) lists its series.",
     SECTION(metrics)},
    {"security",
     "Users, and the server-wide certificate for [TLS](tls.md). A certificate without its key is "
     "an\n"
     "error, and so is a key or a CA without the certificate.",
     SECTION(security), .reloads = true},
    {"acl", "Users in a file of their own, and the default permission.", SECTION(acl),
     .reloads = true},
    {"logs", "What is logged, and how.", SECTION(logs)},
    {"cluster",
     "Makes this broker a node of a [cluster](cluster.md), once `etcd` has a URL. Without one, any\n"
     "other key here is an error. Certificates reload, but turning `tls` on or off needs a restart.",
     SECTION(cluster_rows), .stands_apart = true},
    {"keycloak", "Where Keycloak's events come from: polling, the webhook or both.",
     SECTION(keycloak_rows), .stands_apart = true},
    {"routes",
     "Each [route](routes.md) forwards Keycloak's events, or a local queue, to a "
     "STOMP broker.",
     ROUTES, .stands_apart = true},
    {"kete", "KETE's names. Its `metrics` and `support-the-project-message` are a warning each.",
     SECTION(kete_rows), .is_alias = true, .reloads = true, .stands_apart = true,
     .foreign_keys = kete_foreign_keys},
};
/* clang-format on */

const struct setting settings_root = {.name = "", SECTION(sections)};
const struct setting settings_of_acl = {.name = "", SECTION(acl_file)};

bool setting_needs_stomp(const struct setting *setting)
{
    for (size_t i = 0; i < COUNT_OF(stomp); i++) {
        if (setting == &stomp[i])
            return setting->offset != offsetof(struct config, stomp.enable);
    }
    return false;
}
