openapi: 3.1.0
info:
  title: StoatMQ's management API
  version: 0.1.0
  description: |
    RabbitMQ's paths and fields, and some more. api.md says who may call what, and has the limits.
    Names in a path are percent-encoded, so the virtual host `/` is `%2F`.
    Answers may have more fields than these, and with `columns` fewer.
servers: [{url: "http://localhost:15672"}]
security: [{password: []}, {ticket: []}]

paths:
  /api:
    get:
      tags: [broker]
      summary: Every route
      responses:
        "200":
          description: A list.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Route"}}
        default: &refusal {$ref: "#/components/responses/Refusal"}
  /api/overview:
    get:
      tags: [broker]
      summary: Totals, alarms and ports
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        default: *refusal
  /api/nodes:
    get:
      tags: [broker]
      summary: The one node, which in a cluster is the leader
      parameters: &listing
        - &name {$ref: "#/components/parameters/name"}
        - &use_regex {$ref: "#/components/parameters/use_regex"}
        - &sort {$ref: "#/components/parameters/sort"}
        - &sort_reverse {$ref: "#/components/parameters/sort_reverse"}
        - &page {$ref: "#/components/parameters/page"}
        - &page_size {$ref: "#/components/parameters/page_size"}
        - &columns {$ref: "#/components/parameters/columns"}
      responses:
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &NodeListItems {type: array, items: {$ref: "#/components/schemas/Node"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *NodeListItems}}
        default: *refusal
  /api/nodes/{node}:
    parameters:
      - {$ref: "#/components/parameters/node"}
    get:
      tags: [broker]
      summary: A node
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
        default: *refusal
  /api/version:
    get:
      tags: [broker]
      summary: The level of RabbitMQ's API
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Version"}}}
        default: *refusal
  /api/cluster:
    get:
      tags: [cluster]
      summary: This node's view of its cluster
      security: []
      responses:
        "200":
          description: A single broker has only `role`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        default: *refusal
  /api/cluster/step-down:
    post:
      tags: [cluster]
      summary: Have the leader hand over
      responses:
        "202":
          description: It has begun. This is the leadership that ends.
          content: {application/json: {schema: {$ref: "#/components/schemas/Leadership"}}}
        "409":
          description: No other node is in sync, or this is a single broker.
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
        default: *refusal
  /api/cluster-name:
    get:
      tags: [broker]
      summary: The broker's name
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}
        default: *refusal
    put:
      tags: [broker]
      summary: Rename the broker
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}
      responses: &Done
        "204": {description: Done.}
        default: *refusal
  /api/extensions:
    get:
      tags: [broker]
      summary: Always empty
      responses: &Nothing
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}
        default: *refusal
  /api/feature-flags:
    get: {tags: [broker], summary: Always empty, responses: *Nothing}
  /api/deprecated-features:
    get: {tags: [broker], summary: Always empty, responses: *Nothing}
  /api/deprecated-features/used:
    get: {tags: [broker], summary: Always empty, responses: *Nothing}
  /api/audit:
    get:
      tags: [broker]
      summary: The latest audit events
      parameters: *listing
      responses:
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &AuditEventListItems {type: array, items: {$ref: "#/components/schemas/AuditEvent"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *AuditEventListItems}}
        default: *refusal
  /api/reload:
    post:
      tags: [broker]
      summary: Read the settings again
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Reload"}}}
        default: *refusal
  /api/definitions:
    get:
      tags: [broker]
      summary: Export everything but the messages
      responses: &Definitions
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Definitions"}}}
        default: *refusal
    post:
      tags: [broker]
      summary: Import definitions
      parameters:
        - {name: dry_run, in: query, description: Change nothing., schema: {type: boolean}}
      requestBody: &DefinitionsBody
        content: {application/json: {schema: {$ref: "#/components/schemas/Definitions"}}}
      responses: &Imported
        "200":
          description: Not all of it was honoured.
          content: {application/json: {schema: {$ref: "#/components/schemas/Shortfalls"}}}
        "204": {description: All of it was honoured.}
        default: *refusal
  /api/definitions/{vhost}:
    parameters:
      - &vhost {$ref: "#/components/parameters/vhost"}
    get: {tags: [broker], summary: Export one virtual host, responses: *Definitions}
    post: {tags: [broker], summary: Import into one virtual host, requestBody: *DefinitionsBody, responses: *Imported}

  /api/aliveness-test/{vhost}:
    parameters: [*vhost]
    get:
      tags: [health]
      summary: A message gets through
      responses: &Verdict
        "200":
          description: It passed.
          content: &verdictBody {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
        "503": {description: It failed., content: *verdictBody}
        default: *refusal
  /api/health/checks/alarms:
    get: {tags: [health], summary: No alarm is on, responses: *Verdict}
  /api/health/checks/local-alarms:
    get: {tags: [health], summary: No alarm is on, responses: *Verdict}
  /api/health/checks/certificate-expiration/{within}/{unit}:
    parameters:
      - {$ref: "#/components/parameters/within"}
      - {$ref: "#/components/parameters/unit"}
    get: {tags: [health], summary: No certificate ends that soon, responses: *Verdict}
  /api/health/checks/port-listener/{port}:
    parameters:
      - {$ref: "#/components/parameters/port"}
    get: {tags: [health], summary: That port is open, responses: *Verdict}
  /api/health/checks/protocol-listener/{protocols}:
    parameters:
      - {$ref: "#/components/parameters/protocols"}
    get: {tags: [health], summary: Each protocol has a port, responses: *Verdict}
  /api/health/checks/virtual-hosts:
    get: {tags: [health], summary: The broker is not stopping, responses: *Verdict}
  /api/health/checks/metadata-store/initialized:
    get: {tags: [health], summary: The broker is not stopping, responses: *Verdict}
  /api/health/checks/metadata-store/initialized/with-data:
    get: {tags: [health], summary: There is a virtual host, responses: *Verdict}
  /api/health/checks/node-is-quorum-critical:
    get: {tags: [health], summary: One node can stop and leave enough in sync, responses: *Verdict}
  /api/health/checks/is-in-service:
    get: {tags: [health], summary: This node has service and is not stopping, security: [], responses: *Verdict}
  /api/health/checks/below-node-connection-limit:
    get: {tags: [health], summary: There is room for a connection, security: [], responses: *Verdict}
  /api/health/checks/ready-to-serve-clients:
    get: {tags: [health], summary: A new client would be served, security: [], responses: *Verdict}

  /api/vhosts:
    get:
      tags: [vhosts]
      summary: Virtual hosts
      parameters: *listing
      responses:
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &VhostListItems {type: array, items: {$ref: "#/components/schemas/Vhost"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *VhostListItems}}
        default: *refusal
  /api/vhosts/{vhost}:
    parameters: [*vhost]
    get:
      tags: [vhosts]
      summary: A virtual host
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Vhost"}}}
        default: *refusal
    put:
      tags: [vhosts]
      summary: Add or change it
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/VhostBody"}}}
      responses: &Put
        "201": {description: It is new.}
        "204": {description: It was there.}
        default: *refusal
    delete: {tags: [vhosts], summary: Delete it and all that it holds, responses: *Done}
  /api/vhosts/{vhost}/deletion/protection:
    parameters: [*vhost]
    post: {tags: [vhosts], summary: Protect it from deletion, responses: *Done}
    delete: {tags: [vhosts], summary: End that protection, responses: *Done}
  /api/vhost-limits:
    get:
      tags: [vhosts]
      summary: The limits of all virtual hosts
      parameters: *listing
      responses:
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &LimitsListItems {type: array, items: {$ref: "#/components/schemas/Limits"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *LimitsListItems}}
        default: *refusal
  /api/vhost-limits/{vhost}:
    parameters: [*vhost]
    get:
      tags: [vhosts]
      summary: The limits of one
      responses:
        "200":
          description: A list.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Limits"}}
        default: *refusal
  /api/vhost-limits/{vhost}/{limit}:
    parameters:
      - *vhost
      - {$ref: "#/components/parameters/limit"}
    put:
      tags: [vhosts]
      summary: Set a limit
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/LimitBody"}}}
      responses: *Done
    delete: {tags: [vhosts], summary: Clear a limit, responses: *Done}

  /api/whoami:
    get:
      tags: [users]
      summary: Who is calling
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}
        default: *refusal
  /api/session:
    post:
      tags: [users]
      summary: Trade a password for a ticket
      responses:
        "201":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: *refusal
    delete: {tags: [users], summary: End the ticket, responses: *Done}
  /api/users:
    get:
      tags: [users]
      summary: Users
      parameters: *listing
      responses: &UserList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &UserListItems {type: array, items: {$ref: "#/components/schemas/User"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *UserListItems}}
        default: *refusal
  /api/users/without-permissions:
    get: {tags: [users], summary: Users who may enter no virtual host, parameters: *listing, responses: *UserList}
  /api/users/bulk-delete:
    post:
      tags: [users]
      summary: Delete several users
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/UserNames"}}}
      responses: *Done
  /api/users/{user}:
    parameters:
      - &user {$ref: "#/components/parameters/user"}
    get:
      tags: [users]
      summary: A user
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: *refusal
    put:
      tags: [users]
      summary: Add or change a user
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/UserBody"}}}
      responses: *Put
    delete: {tags: [users], summary: Delete a user, responses: *Done}
  /api/permissions:
    get:
      tags: [users]
      summary: All permissions
      parameters: *listing
      responses: &PermissionList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &PermissionListItems {type: array, items: {$ref: "#/components/schemas/Permission"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *PermissionListItems}}
        default: *refusal
  /api/vhosts/{vhost}/permissions:
    parameters: [*vhost]
    get: {tags: [users], summary: Permissions in a virtual host, parameters: *listing, responses: *PermissionList}
  /api/users/{user}/permissions:
    parameters: [*user]
    get: {tags: [users], summary: A user's permissions, parameters: *listing, responses: *PermissionList}
  /api/permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get:
      tags: [users]
      summary: A user's permissions in a virtual host
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Permission"}}}
        default: *refusal
    put:
      tags: [users]
      summary: Set them
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/PermissionBody"}}}
      responses: *Put
    delete: {tags: [users], summary: Clear them, responses: *Done}
  /api/topic-permissions:
    get:
      tags: [users]
      summary: All topic permissions
      parameters: *listing
      responses: &TopicPermissionList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &TopicPermissionListItems {type: array, items: {$ref: "#/components/schemas/TopicPermission"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *TopicPermissionListItems}}
        default: *refusal
  /api/vhosts/{vhost}/topic-permissions:
    parameters: [*vhost]
    get:
      tags: [users]
      summary: Topic permissions in a virtual host
      parameters: *listing
      responses: *TopicPermissionList
  /api/users/{user}/topic-permissions:
    parameters: [*user]
    get: {tags: [users], summary: A user's topic permissions, parameters: *listing, responses: *TopicPermissionList}
  /api/topic-permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get:
      tags: [users]
      summary: A user's topic permissions in a virtual host
      responses:
        "200":
          description: A list.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/TopicPermission"}}
        default: *refusal
    put:
      tags: [users]
      summary: Set them for one exchange
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/TopicPermissionBody"}}}
      responses: *Put
    delete: {tags: [users], summary: Clear them for all exchanges, responses: *Done}
  /api/topic-permissions/{vhost}/{user}/{exchange}:
    parameters:
      - *vhost
      - *user
      - &exchange {$ref: "#/components/parameters/exchange"}
    delete: {tags: [users], summary: Clear them for one exchange, responses: *Done}

  /api/exchanges:
    get:
      tags: [exchanges]
      summary: Exchanges
      parameters: *listing
      responses: &ExchangeList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &ExchangeListItems {type: array, items: {$ref: "#/components/schemas/Exchange"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *ExchangeListItems}}
        default: *refusal
  /api/exchanges/{vhost}:
    parameters: [*vhost]
    get: {tags: [exchanges], summary: The exchanges of a virtual host, parameters: *listing, responses: *ExchangeList}
  /api/exchanges/{vhost}/{exchange}:
    parameters: [*vhost, *exchange]
    get:
      tags: [exchanges]
      summary: An exchange
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Exchange"}}}
        default: *refusal
    put:
      tags: [exchanges]
      summary: Declare it
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ExchangeBody"}}}
      responses: *Put
    delete:
      tags: [exchanges]
      summary: Delete it
      parameters:
        - &if-unused {$ref: "#/components/parameters/if-unused"}
      responses: *Done
  /api/exchanges/{vhost}/{exchange}/publish:
    parameters: [*vhost, *exchange]
    post:
      tags: [exchanges]
      summary: Publish a message
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/PublishBody"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Routed"}}}
        default: *refusal
  /api/exchanges/{vhost}/{exchange}/explain:
    parameters: [*vhost, *exchange]
    post:
      tags: [exchanges]
      summary: Where a message would go, and why
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ExplainBody"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: *refusal

  /api/queues:
    get:
      tags: [queues]
      summary: Queues
      parameters: &listing-stuck
        - *name
        - *use_regex
        - *sort
        - *sort_reverse
        - *page
        - *page_size
        - *columns
        - {$ref: "#/components/parameters/stuck"}
      responses: &QueueList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &QueueListItems {type: array, items: {$ref: "#/components/schemas/Queue"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *QueueListItems}}
        default: *refusal
  /api/queues/detailed:
    get: {tags: [queues], summary: The same, parameters: *listing-stuck, responses: *QueueList}
  /api/queues/{vhost}:
    parameters: [*vhost]
    get: {tags: [queues], summary: The queues of a virtual host, parameters: *listing-stuck, responses: *QueueList}
  /api/queues/{vhost}/{queue}:
    parameters:
      - *vhost
      - &queue {$ref: "#/components/parameters/queue"}
    get:
      tags: [queues]
      summary: A queue, with its consumers
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
        default: *refusal
    put:
      tags: [queues]
      summary: Declare it
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/QueueBody"}}}
      responses: *Put
    delete:
      tags: [queues]
      summary: Delete it
      parameters:
        - *if-unused
        - {$ref: "#/components/parameters/if-empty"}
      responses: *Done
  /api/queues/{vhost}/{queue}/contents:
    parameters: [*vhost, *queue]
    delete: {tags: [queues], summary: Purge it, responses: *Done}
  /api/queues/{vhost}/{queue}/messages:
    parameters: [*vhost, *queue]
    get:
      tags: [queues]
      summary: Look at messages, and change nothing
      parameters:
        - {$ref: "#/components/parameters/offset"}
        - {$ref: "#/components/parameters/count"}
        - {$ref: "#/components/parameters/truncate"}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Peek"}}}
        default: *refusal
  /api/queues/{vhost}/{queue}/get:
    parameters: [*vhost, *queue]
    post:
      tags: [queues]
      summary: Take messages
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/GetBody"}}}
      responses:
        "200":
          description: A list.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Message"}}
        default: *refusal
  /api/queues/{vhost}/{queue}/redrive:
    parameters: [*vhost, *queue]
    post:
      tags: [queues]
      summary: Send dead letters back
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/RedriveBody"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Redrive"}}}
        default: *refusal
  /api/queues/{vhost}/{queue}/arrivals:
    parameters: [*vhost, *queue]
    post:
      tags: [queues]
      summary: Take over messages from another broker, for `stoatmq migrate`
      parameters:
        - {name: source, in: query, description: Whose stream they are copied from., schema: {type: string}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Arrivals"}}}
        default: *refusal

  /api/bindings:
    get:
      tags: [bindings]
      summary: Bindings
      parameters: *listing
      responses: &BindingList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &BindingListItems {type: array, items: {$ref: "#/components/schemas/Binding"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *BindingListItems}}
        default: *refusal
  /api/bindings/{vhost}:
    parameters: [*vhost]
    get: {tags: [bindings], summary: The bindings of a virtual host, parameters: *listing, responses: *BindingList}
  /api/exchanges/{vhost}/{exchange}/bindings/source:
    parameters: [*vhost, *exchange]
    get: {tags: [bindings], summary: Bindings from an exchange, parameters: *listing, responses: *BindingList}
  /api/exchanges/{vhost}/{exchange}/bindings/destination:
    parameters: [*vhost, *exchange]
    get: {tags: [bindings], summary: Bindings to an exchange, parameters: *listing, responses: *BindingList}
  /api/queues/{vhost}/{queue}/bindings:
    parameters: [*vhost, *queue]
    get: {tags: [bindings], summary: Bindings to a queue, parameters: *listing, responses: *BindingList}
  /api/bindings/{vhost}/e/{exchange}/q/{queue}:
    parameters: [*vhost, *exchange, *queue]
    get:
      tags: [bindings]
      summary: Bindings between an exchange and a queue
      parameters: *listing
      responses: *BindingList
    post:
      tags: [bindings]
      summary: Bind them
      requestBody: &BindingBody
        content: {application/json: {schema: {$ref: "#/components/schemas/BindingBody"}}}
      responses: &Bound
        "201": {description: Bound.}
        default: *refusal
  /api/bindings/{vhost}/e/{exchange}/q/{queue}/{properties_key}:
    parameters:
      - *vhost
      - *exchange
      - *queue
      - &properties_key {$ref: "#/components/parameters/properties_key"}
    get:
      tags: [bindings]
      summary: One of those
      responses: &Binding
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Binding"}}}
        default: *refusal
    delete: {tags: [bindings], summary: Unbind it, responses: *Done}
  /api/bindings/{vhost}/e/{exchange}/e/{destination}:
    parameters:
      - *vhost
      - *exchange
      - &destination {$ref: "#/components/parameters/destination"}
    get: {tags: [bindings], summary: Bindings between two exchanges, parameters: *listing, responses: *BindingList}
    post: {tags: [bindings], summary: Bind them, requestBody: *BindingBody, responses: *Bound}
  /api/bindings/{vhost}/e/{exchange}/e/{destination}/{properties_key}:
    parameters: [*vhost, *exchange, *destination, *properties_key]
    get: {tags: [bindings], summary: One of those, responses: *Binding}
    delete: {tags: [bindings], summary: Unbind it, responses: *Done}

  /api/policies:
    get:
      tags: [policies]
      summary: Policies
      parameters: *listing
      responses: &PolicyList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &PolicyListItems {type: array, items: {$ref: "#/components/schemas/Policy"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *PolicyListItems}}
        default: *refusal
  /api/policies/{vhost}:
    parameters: [*vhost]
    get: {tags: [policies], summary: The policies of a virtual host, parameters: *listing, responses: *PolicyList}
  /api/policies/{vhost}/{policy}:
    parameters:
      - *vhost
      - &policy {$ref: "#/components/parameters/policy"}
    get:
      tags: [policies]
      summary: A policy
      responses: &Policy
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}
        default: *refusal
    put:
      tags: [policies]
      summary: Set it
      requestBody: &PolicyBody
        content: {application/json: {schema: {$ref: "#/components/schemas/PolicyBody"}}}
      responses: *Put
    delete: {tags: [policies], summary: Clear it, responses: *Done}
  /api/operator-policies:
    get: {tags: [policies], summary: Operator policies, parameters: *listing, responses: *PolicyList}
  /api/operator-policies/{vhost}:
    parameters: [*vhost]
    get:
      tags: [policies]
      summary: The operator policies of a virtual host
      parameters: *listing
      responses: *PolicyList
  /api/operator-policies/{vhost}/{policy}:
    parameters: [*vhost, *policy]
    get: {tags: [policies], summary: An operator policy, responses: *Policy}
    put: {tags: [policies], summary: Set it, requestBody: *PolicyBody, responses: *Put}
    delete: {tags: [policies], summary: Clear it, responses: *Done}

  /api/connections:
    get:
      tags: [clients]
      summary: AMQP's and STOMP's connections
      parameters: *listing
      responses: &ConnectionList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &ConnectionListItems {type: array, items: {$ref: "#/components/schemas/Connection"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *ConnectionListItems}}
        default: *refusal
  /api/vhosts/{vhost}/connections:
    parameters: [*vhost]
    get: {tags: [clients], summary: The connections to a virtual host, parameters: *listing, responses: *ConnectionList}
  /api/connections/username/{user}:
    parameters: [*user]
    get: {tags: [clients], summary: A user's connections, parameters: *listing, responses: *ConnectionList}
    delete:
      tags: [clients]
      summary: Close them
      parameters:
        - &X-Reason {$ref: "#/components/parameters/X-Reason"}
      responses: *Done
  /api/connections/{connection}:
    parameters:
      - &connection {$ref: "#/components/parameters/connection"}
    get:
      tags: [clients]
      summary: A connection
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Connection"}}}
        default: *refusal
    delete: {tags: [clients], summary: Close it, parameters: [*X-Reason], responses: *Done}
  /api/connections/{connection}/channels:
    parameters: [*connection]
    get:
      tags: [clients]
      summary: Its channels
      parameters: *listing
      responses: &ChannelList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &ChannelListItems {type: array, items: {$ref: "#/components/schemas/Channel"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *ChannelListItems}}
        default: *refusal
  /api/channels:
    get: {tags: [clients], summary: Channels, parameters: *listing, responses: *ChannelList}
  /api/vhosts/{vhost}/channels:
    parameters: [*vhost]
    get: {tags: [clients], summary: The channels in a virtual host, parameters: *listing, responses: *ChannelList}
  /api/channels/{channel}:
    parameters:
      - {$ref: "#/components/parameters/channel"}
    get:
      tags: [clients]
      summary: A channel, with its consumers
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}
        default: *refusal
  /api/consumers:
    get:
      tags: [clients]
      summary: Consumers and STOMP's subscriptions
      parameters: &listing-protocol
        - *name
        - *use_regex
        - *sort
        - *sort_reverse
        - *page
        - *page_size
        - *columns
        - {$ref: "#/components/parameters/protocol"}
      responses: &ConsumerList
        "200":
          description: A list, or with `page` one page of it.
          content:
            application/json:
              schema:
                oneOf:
                  - &ConsumerListItems {type: array, items: {$ref: "#/components/schemas/Consumer"}}
                  - {$ref: "#/components/schemas/Page", properties: {items: *ConsumerListItems}}
        default: *refusal
  /api/consumers/{vhost}:
    parameters: [*vhost]
    get: {tags: [clients], summary: Those in a virtual host, parameters: *listing-protocol, responses: *ConsumerList}

  /api/routes:
    get:
      tags: [keycloak]
      summary: The routes to other brokers
      responses:
        "200":
          description: A list.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/ForwardingRoute"}}
        default: *refusal
  /api/keycloak:
    get:
      tags: [keycloak]
      summary: How polling goes
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Polling"}}}
        default: *refusal
  /api/keycloak/events:
    post:
      tags: [keycloak]
      summary: The webhook
      security: [{password: []}, {signature: []}]
      parameters:
        - {$ref: "#/components/parameters/realm"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/KeycloakEvent"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Taken"}}}
        default: *refusal

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    ticket: {type: http, scheme: bearer, description: From POST /api/session.}
    signature: {type: apiKey, in: header, name: X-Keycloak-Signature}

  responses:
    Refusal:
      description: 400 for bad input, 401 for a login or a right, 404, 413, or 503 to try again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}

  parameters:
    vhost: {name: vhost, in: path, required: true, schema: &text {type: string}, example: shop}
    user: {name: user, in: path, required: true, schema: *text, example: ann}
    exchange:
      {name: exchange, in: path, required: true, schema: *text, example: orders,
       description: The default exchange is amq.default.}
    destination: {name: destination, in: path, required: true, schema: *text, example: orders}
    queue: {name: queue, in: path, required: true, schema: *text, example: jobs}
    properties_key: {name: properties_key, in: path, required: true, schema: *text, example: eu}
    policy: {name: policy, in: path, required: true, schema: *text, example: capped}
    limit:
      {name: limit, in: path, required: true, schema: {enum: [max-connections, max-queues]}, example: max-queues}
    node: {name: node, in: path, required: true, schema: *text}
    connection: {name: connection, in: path, required: true, schema: *text}
    channel: {name: channel, in: path, required: true, schema: *text}
    port: {name: port, in: path, required: true, schema: &count {type: integer, minimum: 0}}
    protocols: {name: protocols, in: path, required: true, schema: *text, example: "amqp,stomp"}
    within: {name: within, in: path, required: true, schema: *count, example: 4}
    unit: {name: unit, in: path, required: true, schema: {enum: [days, weeks, months, years]}, example: weeks}

    name: {name: name, in: query, schema: *text, description: Keeps the items with this in their names.}
    use_regex: {name: use_regex, in: query, schema: &flag {type: boolean}, description: Takes `name` as a pattern.}
    sort: {name: sort, in: query, schema: *text, description: A field; dots lead into nested ones.}
    sort_reverse: {name: sort_reverse, in: query, schema: *flag}
    page: {name: page, in: query, schema: {type: integer, minimum: 1}}
    page_size: {name: page_size, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
    columns: {name: columns, in: query, schema: *text, description: "The fields to keep, with commas."}
    stuck: {name: stuck, in: query, schema: *flag, description: Keeps the queues with a stuck_reason.}
    protocol: {name: protocol, in: query, schema: {enum: [amqp, stomp]}}
    if-unused: {name: if-unused, in: query, schema: *flag}
    if-empty: {name: if-empty, in: query, schema: *flag}
    offset: {name: offset, in: query, schema: *count}
    count: {name: count, in: query, schema: {type: integer, minimum: 0, default: 20}}
    truncate: {name: truncate, in: query, schema: *count, description: The most bytes of each body.}
    realm: {name: realm, in: query, schema: *text, description: For an event that names none.}
    X-Reason: {name: X-Reason, in: header, schema: *text, description: What the client is told.}

  schemas:
    Refusal: {type: object, properties: {error: *text, reason: *text}}
    Page:
      type: object
      properties:
        {items: &list {type: array}, page: *count, page_size: *count, page_count: *count,
         item_count: *count, filtered_count: *count, total_count: *count}
    Nothing: {type: array, maxItems: 0}
    Version: *text
    Route: {type: object, properties: {method: *text, path: *text}}
    Named: {type: object, required: [name], properties: {name: *text}, examples: [{name: production}]}
    Verdict: {type: object, properties: {status: {enum: [ok, failed]}, reason: *text}}
    Reload: {type: object, properties: {warnings: &texts {type: array, items: *text}, needs_restart: *texts}}
    Shortfalls: {type: object, properties: {not_honoured: *texts}}
    MessageStats:
      type: object
      description: Totals since the broker started. Two readings give a rate.
      properties:
        {publish: *count, deliver: *count, deliver_no_ack: *count, get: *count, get_no_ack: *count,
         get_empty: *count, deliver_get: *count, redeliver: *count, ack: *count}
    Alarm: {type: object, properties: {name: *text, reason: *text}}
    Cluster:
      type: object
      required: [role]
      properties:
        role: {enum: [leader, follower, single]}
        node: *text
        leader: {type: [string, "null"]}
        epoch: *count
        in_service: *flag
        halted: *flag
        reason: {type: [string, "null"], description: Why there is no service.}
        in_sync: *texts
        min_in_sync: *count
        members:
          type: array
          items:
            type: object
            properties:
              name: *text
              state: {enum: [leading, following, catching_up, copying, waiting, absent]}
              in_sync: *flag
              lag_bytes: {type: [integer, "null"]}
    Leadership: {type: object, properties: {leader: *text, epoch: *count}}
    Overview:
      type: object
      properties:
        product_name: *text
        product_version: *text
        rabbitmq_version: *text
        cluster_name: *text
        node: *text
        alarms: &alarms {type: array, items: {$ref: "#/components/schemas/Alarm"}}
        message_stats: &stats {$ref: "#/components/schemas/MessageStats"}
        object_totals:
          type: object
          properties:
            {connections: *count, channels: *count, consumers: *count, exchanges: *count,
             queues: *count, stuck_queues: *count}
        queue_totals:
          type: object
          properties:
            {messages: *count, messages_ready: *count, messages_unacknowledged: *count, messages_delayed: *count}
        listeners:
          type: array
          items: {type: object, properties: {protocol: *text, ip_address: *text, port: *count, tls: *flag}}
    Node:
      type: object
      properties:
        {name: *text, running: *flag, uptime: *count, os_pid: *text, db_dir: *text, alarms: *alarms,
         mem_used: *count, mem_limit: *count, mem_alarm: *flag, disk_used: *count, disk_free: *count,
         disk_free_limit: *count, disk_free_alarm: *flag, fd_used: *count, fd_total: *count,
         sockets_used: *count, sockets_total: *count}
    AuditEvent:
      type: object
      properties:
        {id: *count, time: *text, level: *text, event: *text, message: *text,
         protocol: &maybeText {type: [string, "null"]}, peer: *maybeText, user: *maybeText, vhost: *maybeText}
    Definitions:
      type: object
      description: RabbitMQ's format. Those of one virtual host have no users or permissions.
      properties:
        {rabbitmq_version: *text, users: *list, vhosts: *list, permissions: *list, topic_permissions: *list,
         parameters: *list, global_parameters: *list, policies: *list, queues: *list, exchanges: *list,
         bindings: *list}
      examples: [{queues: [{vhost: shop, name: invoices, durable: true, auto_delete: false, arguments: {}}]}]

    Vhost:
      type: object
      properties:
        {name: *text, description: *text, tags: *texts,
         default_queue_type: &queueType {enum: [classic, quorum, stream]},
         protected_from_deletion: *flag, queue_count: *count, connection_count: *count}
    VhostBody:
      type: object
      properties:
        description: *text
        tags: &tags {type: [array, string], items: *text, description: "A list, or names with commas."}
        default_queue_type: *queueType
        protected_from_deletion: *flag
      examples: [{description: The web shop, tags: [production]}]
    Limits: {type: object, properties: {vhost: *text, value: &table {type: object}}}
    LimitBody:
      {type: object, required: [value], properties: {value: &integer {type: integer}}, examples: [{value: 100}]}

    Caller: {type: object, properties: {name: *text, tags: *texts}}
    Session: {type: object, properties: {name: *text, tags: *texts, ticket: *text, expires_in_ms: *count}}
    User: {type: object, properties: {name: *text, tags: *texts, password_hash: *text, hashing_algorithm: *text}}
    UserBody:
      type: object
      required: [tags]
      properties: {tags: *tags, password: *text, password_hash: *text, hashing_algorithm: *text}
      examples: [{password: open sesame, tags: [monitoring]}]
    UserNames: {type: object, required: [users], properties: {users: *texts}, examples: [{users: [billing]}]}
    Permission: {type: object, properties: {user: *text, vhost: *text, configure: *text, write: *text, read: *text}}
    PermissionBody:
      type: object
      required: [configure, write, read]
      properties: {configure: *text, write: *text, read: *text}
      examples: [{configure: ".*", write: ".*", read: ".*"}]
    TopicPermission: {type: object, properties: {user: *text, vhost: *text, exchange: *text, write: *text, read: *text}}
    TopicPermissionBody:
      type: object
      required: [exchange, write, read]
      properties: {exchange: *text, write: *text, read: *text}
      examples: [{exchange: orders, write: ^eu, read: ".*"}]

    Exchange:
      type: object
      properties:
        {name: *text, vhost: *text, type: *text, durable: *flag, auto_delete: *flag, internal: *flag,
         arguments: *table}
    ExchangeBody:
      type: object
      properties: {type: *text, durable: *flag, auto_delete: *flag, internal: *flag, arguments: *table}
      examples: [{type: topic, durable: true}]
    PublishBody:
      type: object
      required: [routing_key, payload, payload_encoding]
      properties:
        {routing_key: *text, properties: *table, payload: *text, payload_encoding: &encoding {enum: [string, base64]}}
      examples: [{routing_key: eu, properties: {delivery_mode: 2}, payload: hello, payload_encoding: string}]
    Routed: {type: object, properties: {routed: *flag}}
    ExplainBody:
      type: object
      properties: {routing_key: *text, headers: *table, message_id: *text, correlation_id: *text, timestamp: *count}
      examples: [{routing_key: eu}]
    Explanation:
      type: object
      properties:
        queues: *texts
        routed: *flag
        notes: *texts
        binding_count: *count
        bindings:
          type: array
          items:
            type: object
            properties:
              {source: *text, destination: *text, destination_type: &kind {enum: [queue, exchange]},
               routing_key: *text, arguments: *table, matches: *flag, reason: *text}
    Binding:
      type: object
      properties:
        {vhost: *text, source: *text, destination: *text, destination_type: *kind, routing_key: *text,
         arguments: *table, properties_key: *text}
    BindingBody: {type: object, properties: {routing_key: *text, arguments: *table}, examples: [{routing_key: eu}]}
    Policy:
      type: object
      properties: {vhost: *text, name: *text, pattern: *text, apply-to: *text, priority: *integer, definition: *table}
    PolicyBody:
      type: object
      required: [pattern, definition]
      properties: {pattern: *text, apply-to: *text, priority: *integer, definition: *table}
      examples: [{pattern: ^jobs$, apply-to: queues, definition: {max-length: 1000}}]

    Queue:
      type: object
      properties:
        {name: *text, vhost: *text, type: *queueType, durable: *flag, auto_delete: *flag, exclusive: *flag,
         arguments: *table, policy: *maybeText, operator_policy: *maybeText, effective_policy_definition: *table,
         consumers: *count, messages: *count, messages_ready: *count, messages_unacknowledged: *count,
         messages_delayed: *count, message_bytes: *count, message_stats: *stats,
         oldest_message_age_ms: &maybeCount {type: [integer, "null"]},
         stuck_reason: {type: [string, "null"], examples: [no_consumer, prefetch_full, consumer_not_reading, delayed]},
         consumer_details: &consumers {type: array, items: {$ref: "#/components/schemas/Consumer"}}}
    QueueBody:
      type: object
      properties: {durable: *flag, auto_delete: *flag, arguments: *table}
      examples: [{durable: true}]
    Message:
      type: object
      properties:
        {exchange: *text, routing_key: *text, properties: {type: [object, array]}, payload: *text,
         payload_encoding: *encoding, payload_bytes: *count, redelivered: *flag}
    GetBody:
      type: object
      required: [count, ackmode, encoding]
      properties:
        count: *count
        ackmode: {enum: [ack_requeue_true, ack_requeue_false, reject_requeue_true, reject_requeue_false]}
        encoding: {enum: [auto, base64]}
        truncate: *count
      examples: [{count: 1, ackmode: ack_requeue_true, encoding: auto}]
    Peek:
      type: object
      properties:
        total: *count
        offset: *count
        items:
          type: array
          items:
            $ref: "#/components/schemas/Message"
            properties: {id: *text, age_ms: *maybeCount, dead_lettered: *flag}
    RedriveBody:
      type: object
      description: One of the two.
      properties: {all: *flag, ids: *texts}
      examples: [{all: true}]
    Redrive:
      type: object
      properties:
        redriven: *count
        skipped: *count
        causes: {type: object, description: How many were skipped for each cause.}
        reasons: {type: array, items: {type: object, properties: {id: *text, cause: *text, reason: *text}}}
    Arrivals:
      type: object
      properties:
        {taken: *count, reason: *maybeText, blocked: *flag, place: *count, max_body_bytes: *count,
         room: {type: [integer, "null"]}, room_bytes: {type: [integer, "null"]}}

    Connection:
      type: object
      properties:
        {name: *text, vhost: *text, user: *text, protocol: *text, state: {enum: [running, flow, blocking, blocked]},
         blocked_reason: *maybeText, peer_host: *text, peer_port: *count, host: *text, port: *count, ssl: *flag,
         connected_at: *count, timeout: *count, channels: *count, consumer_count: *count, recv_oct: *count,
         send_oct: *count, send_pend: *count, client_properties: *table}
    Channel:
      type: object
      properties:
        {name: *text, number: *count, vhost: *text, user: *text, state: *text, confirm: *flag, transactional: *flag,
         prefetch_count: *count, consumer_count: *count, messages_unacknowledged: *count,
         messages_unconfirmed: *count, message_stats: *table, connection_details: *table,
         consumer_details: *consumers}
    Consumer:
      type: object
      properties:
        {consumer_tag: *text, protocol: *text, destination: *maybeText, ack_required: *flag, exclusive: *flag,
         active: *flag, prefetch_count: *count, messages_unacknowledged: *count, arguments: *table,
         queue: {type: object, properties: {name: *text, vhost: *text}},
         channel_details:
           {type: object, properties: {name: *text, number: *count, connection_name: *text, user: *text}}}

    ForwardingRoute:
      type: object
      properties:
        {name: *text, enabled: *flag, vhost: *text, queue: *text, remote: *text, destination: *text,
         connected: *flag, connections: *count, backlog: *count, in_flight: *count, forwarded: *count,
         parked: *count, oldest_event: *maybeText, oldest_event_age_ms: *maybeCount, failing: *flag,
         last_error: *maybeText, last_error_time: *maybeText}
    Polling: {type: object, properties: {url: *maybeText, feeds: *list}}
    KeycloakEvent:
      type: object
      description: An event or an admin event, as KETE, vymalo's or p2-inc's extension sends it.
      examples: [{id: 5f0c, type: LOGIN, realmName: shop, time: 1767225600000}]
    Taken: {type: object, properties: {taken: *flag}}
