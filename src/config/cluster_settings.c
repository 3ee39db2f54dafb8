/* The rows of `cluster`. */
#include <ctype.h>

#include "config/rows.h"
#include "config/web_address.h"

#define ADDRESSES "10.0.0.1:5679, [fd00::1]:5679 or mq-1:5679"

static bool check_node(struct slice text, struct error *error)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] >= 0x80 ||
            !(isalnum(text.data[i]) || slice_has_byte(SLICE("._-"), text.data[i])))
            return setting_refuse(error);
    }
    return true;
}

static bool check_url(struct slice text, struct error *error)
{
    return web_address_is_valid(text) || setting_refuse(error);
}

static bool check_prefix(struct slice text, struct error *error)
{
    return slice_trim(text, SLICE("/")).size > 0 || setting_refuse(error);
}

/* clang-format off */
static const struct setting etcd_url[] = {
    {"url", "A client URL of etcd.",
     SETTING_TEXT, offsetof(struct etcd_url_config, url),
     .default_item_text = "http://127.0.0.1:2379", .min = 1, .max = 2000, .is_unique = true,
     .check = check_url,
     .allowed = "a URL such as http://127.0.0.1:2379, with no credentials or query"},
};

static const struct setting tls[] = {
    {"cert_path",
     "The PEM file of this node's certificate and its chain. It must be for the host of "
     "`advertise`, and good for both a server and a client.",
     SETTING_PATH, FIELD(cluster.tls.cert_path), OPTIONAL_PATH},
    {"key_path", "The PEM file of its private key.",
     SETTING_PATH, FIELD(cluster.tls.key_path), OPTIONAL_PATH},
    {"ca_path",
     "The PEM file of the authorities that sign the nodes' certificates. Set all three or none.",
     SETTING_PATH, FIELD(cluster.tls.ca_path), OPTIONAL_PATH},
};

static const struct setting etcd_tls[] = {
    {"cert_path", "The PEM file of a certificate to show to etcd, and its chain.",
     SETTING_PATH, FIELD(cluster.etcd_tls.cert_path), OPTIONAL_PATH},
    {"key_path", "The PEM file of its private key.",
     SETTING_PATH, FIELD(cluster.etcd_tls.key_path), OPTIONAL_PATH},
    {"ca_path", "The PEM file of the authorities to trust for etcd, instead of the system's.",
     SETTING_PATH, FIELD(cluster.etcd_tls.ca_path), OPTIONAL_PATH},
};

const struct setting cluster_rows[] = {
    {"node", "This node's name, which no other node may have.",
     SETTING_TEXT, FIELD(cluster.node), .is_needed = true, .min = 1, .max = CLUSTER_NAME_MAX_BYTES,
     .check = check_node, .allowed = "1 to 64 letters, digits, dots, dashes and underscores"},
    {"listen", "Where the other nodes connect.",
     SETTING_ADDRESS, FIELD(cluster.listen),
     .default_text = "127.0.0.1:5679", .min = 1, .max = 300, .allowed = ADDRESSES},
    {"advertise",
     "The address by which they reach it, if that is not `listen`. It is needed if `listen` is "
     "on `0.0.0.0` or `[::]`.",
     SETTING_ADDRESS, FIELD(cluster.advertise), .default_text = "", .max = 300,
     .allowed = ADDRESSES},
    {"secret", "What the nodes prove to each other. It is needed, and the same on all.",
     SETTING_SECRET, FIELD(cluster.secret), OPTIONAL_SECRET},
    {"secret_file", "A file that holds the secret instead.",
     SETTING_PATH, FIELD(cluster.secret_file), OPTIONAL_PATH},
    {"tls", "Mutual TLS between the nodes.", SECTION(tls), .reloads = true},
    {"etcd", "The client URLs of etcd, with `http` or `https`.",
     LIST(cluster.etcd, struct etcd_url_config, etcd_url),
     .is_plain = true, .may_be_text = true, .max = 16},
    {"etcd_prefix", "Starts the cluster's keys. Clusters that share an etcd need one each.",
     SETTING_TEXT, FIELD(cluster.etcd_prefix), .default_text = "/stoatmq", .min = 1, .max = 255,
     .check = check_prefix, .allowed = "a prefix of up to 255 bytes, such as /stoatmq"},
    {"etcd_username", "The user to log in to etcd as, if it asks for one.",
     SETTING_NAME, FIELD(cluster.etcd_username), .default_text = "", .max = 255},
    {"etcd_password", "That user's password.",
     SETTING_SECRET, FIELD(cluster.etcd_password), OPTIONAL_SECRET},
    {"etcd_password_file", "A file that holds the password instead.",
     SETTING_PATH, FIELD(cluster.etcd_password_file), OPTIONAL_PATH},
    {"etcd_tls", "For the URLs with `https`.", SECTION(etcd_tls), .reloads = true},
    {"min_in_sync",
     "With fewer nodes in sync, counting the leader, publishers of persistent messages are "
     "blocked.",
     SETTING_NUMBER, FIELD(cluster.min_in_sync),
     .default_text = "2", .min = 1, .max = CLUSTER_NODES_MAX},
    {"lease_seconds", "How long after a leader's last word to etcd another node may take over.",
     SETTING_NUMBER, FIELD(cluster.lease_s), .default_text = "3", .min = 2, .max = 300},
    {"follower_timeout_ms",
     "How long confirms wait for a silent follower before it is dropped from the in-sync set.",
     SETTING_NUMBER, FIELD(cluster.follower_timeout_ms),
     .default_text = "2000", .min = 100, .max = 600000},
    {"keep_bytes",
     "How much log is kept for a follower that is away or copying. One that falls further behind "
     "copies afresh.",
     SETTING_SIZE, FIELD(cluster.keep_bytes), .default_text = "1GiB", .max = GIB * MIB},
};
/* clang-format on */
