// The fields of the API that the dashboard reads, and what a page is. Only tsc loads this.

/**
 * @import {Child} from "./dom.js"
 * @typedef {Record<string, unknown>} Table
 * @typedef {Record<string, number>} Stats
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {(signal: AbortSignal) => Promise<unknown>} load is called again and again
 * @property {() => Child} view is called once `load` has succeeded
 *
 * @typedef {(choices: URLSearchParams, ...names: string[]) => Page} OpenPage
 */

/**
 * @typedef {object} Overview
 * @property {string} cluster_name
 * @property {string} product_version
 * @property {{name: string, reason: string}[]} alarms
 * @property {Stats} object_totals
 * @property {Stats} queue_totals
 * @property {Stats} [message_stats]
 * @property {{protocol: string, ip_address: string, port: number}[]} [listeners]
 */

/**
 * @typedef {object} Cluster as the node that was asked knows it
 * @property {string} node
 * @property {string | null} leader
 * @property {number} epoch
 * @property {boolean} in_service
 * @property {boolean} halted
 * @property {string | null} reason
 * @property {string[]} in_sync
 * @property {number} min_in_sync
 * @property {Member[]} members
 *
 * @typedef {object} Member
 * @property {string} name
 * @property {"leading" | "following" | "catching_up" | "copying" | "waiting" | "absent"} state
 * @property {boolean} in_sync
 * @property {number | null} lag_bytes
 */

/**
 * @typedef {object} BrokerNode
 * @property {string} name
 * @property {number} uptime
 * @property {number} mem_used
 * @property {number} mem_limit
 * @property {number} disk_free
 * @property {number} disk_free_limit
 * @property {number} fd_used
 * @property {number} fd_total
 */

/**
 * @typedef {object} Queue
 * @property {string} vhost
 * @property {string} name
 * @property {string} type
 * @property {boolean} durable
 * @property {boolean} exclusive
 * @property {boolean} auto_delete
 * @property {Table} arguments
 * @property {string | null} [policy]
 * @property {string | null} [operator_policy]
 * @property {Table} [effective_policy_definition]
 * @property {number} consumers
 * @property {number} messages
 * @property {number} messages_ready
 * @property {number} messages_unacknowledged
 * @property {number} messages_delayed
 * @property {number} [message_bytes]
 * @property {number | null} oldest_message_age_ms
 * @property {string | null} stuck_reason
 * @property {Stats} [message_stats]
 * @property {Consumer[]} [consumer_details]
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} exchange
 * @property {string} routing_key
 * @property {Table & {headers?: Table}} properties
 * @property {string} payload
 * @property {"string" | "base64"} payload_encoding
 * @property {number} payload_bytes
 * @property {boolean} redelivered
 * @property {number} age_ms
 */

/**
 * @typedef {object} Exchange
 * @property {string} vhost
 * @property {string} name
 * @property {string} type
 * @property {boolean} durable
 * @property {boolean} auto_delete
 * @property {boolean} internal
 * @property {Table} arguments
 * @property {string | null} [policy]
 */

/**
 * @typedef {object} Binding
 * @property {string} source
 * @property {string} destination
 * @property {"queue" | "exchange"} destination_type
 * @property {string} routing_key
 * @property {Table} arguments
 * @property {string} properties_key
 */

/**
 * @typedef {object} Connection
 * @property {string} name
 * @property {string} vhost
 * @property {string} user
 * @property {string} protocol
 * @property {string} state
 * @property {boolean} ssl
 * @property {number} channels
 * @property {number} connected_at
 * @property {number} timeout
 * @property {number} consumer_count
 * @property {string | null} blocked_reason
 * @property {number} [recv_oct]
 * @property {number} [send_oct]
 * @property {number} [send_pend]
 * @property {string} [auth_mechanism]
 * @property {string} [user_provided_name]
 * @property {Table} [client_properties]
 */

/**
 * @typedef {object} Consumer
 * @property {string} consumer_tag
 * @property {{vhost: string, name: string}} queue
 * @property {{name: string, connection_name: string, user: string}} channel_details
 * @property {boolean} ack_required
 * @property {boolean} active
 * @property {number} prefetch_count
 * @property {number} [messages_unacknowledged]
 * @property {string} [protocol]
 * @property {string} [destination]
 */

export {};
