#include "stomp/transaction.h"

#include "stomp/fields.h"

/* For all of a connection's transactions together. */
enum {
    TRANSACTIONS_MAX = 64,
    STEPS_MAX = 65536,
    HELD_MIN_BYTES = 256 * MIB, /* or twice the largest body, if that is more */
};

struct step {
    struct outgoing outgoing; /* it is an answer if this has no message */
    struct answer answer;
};

DEFINE_DEQUE(steps, struct step);

struct transaction {
    struct steps steps;
    size_t held_bytes;
    bool is_lone_send;
    struct slice name;
    uint8_t bytes[];
};

bool stomp_find_transaction(const struct stomp_call *call, struct transaction **transaction)
{
    const struct slice *name = stomp_header(call->frame, SLICE("transaction"));
    *transaction = name ? map_get(&call->connection->transactions, *name) : NULL;
    return !name || *transaction ||
           error_set_code(call->error, STOMP_BAD_TRANSACTION, "there is no transaction '%.*s'",
                          SLICE_ARGS(*name));
}

bool stomp_on_begin(const struct stomp_call *call)
{
    struct map *transactions = &call->connection->transactions;
    struct slice name;
    if (!stomp_require(call, SLICE("transaction"), &name))
        return false;
    if (map_get(transactions, name))
        return error_set_code(call->error, STOMP_BAD_TRANSACTION,
                              "transaction '%.*s' has begun already", SLICE_ARGS(name));
    if (transactions->count >= TRANSACTIONS_MAX)
        return error_set_code(call->error, STOMP_LIMIT_REACHED,
                              "a connection may have %d open transactions", TRANSACTIONS_MAX);
    struct transaction *transaction = memory_zalloc(sizeof *transaction + name.size);
    transaction->name = slice_copy_to(&(uint8_t *){transaction->bytes}, name);
    map_put(transactions, transaction->name, transaction);
    return true;
}

/* A step that passes a limit is added all the same: the connection ends, and that frees it. */
static bool add_step(const struct stomp_call *call, struct transaction *transaction,
                     struct step step, size_t size)
{
    struct stomp_connection *connection = call->connection;
    steps_push(&transaction->steps, step);
    transaction->held_bytes += size;
    connection->transaction_bytes += size;
    size_t max_bytes =
        MAX((size_t)HELD_MIN_BYTES, 2 * connection->service->config->max_body_size_bytes);
    return (++connection->transaction_step_count <= STEPS_MAX &&
            connection->transaction_bytes <= max_bytes) ||
           error_set_code(call->error, STOMP_LIMIT_REACHED,
                          "a connection's open transactions may hold %d frames and %zu bytes",
                          STEPS_MAX, max_bytes);
}

bool transaction_add_send(const struct stomp_call *call, struct transaction *transaction,
                          const struct outgoing *outgoing)
{
    const struct message *message = outgoing->message;
    return add_step(call, transaction, (struct step){.outgoing = *outgoing},
                    message_body_offset(message) + message->body_size);
}

bool transaction_add_answer(const struct stomp_call *call, struct transaction *transaction,
                            const struct answer *answer)
{
    call->connection->transaction_answer_count++;
    return add_step(call, transaction, (struct step){.answer = *answer}, 0);
}

/* Without a clearance, it is aborted. Messages come first, so that requeued ones can't take the
 * room that they were cleared for. Returns false if a full queue refused one. */
static bool finish(struct stomp_connection *connection, struct transaction *transaction,
                   const struct clearance *clearance)
{
    struct steps *steps = &transaction->steps;
    bool are_taken = true;
    connection->transaction_step_count -= steps_count(steps);
    connection->transaction_bytes -= transaction->held_bytes;
    for (size_t left = steps_count(steps); left > 0; left--) {
        struct step step = steps_pop_first(steps);
        connection->transaction_answer_count -= !step.outgoing.message;
        if (!clearance)
            outgoing_free(&step.outgoing);
        else if (step.outgoing.message)
            are_taken &= outgoing_send(connection, clearance, &step.outgoing);
        else
            steps_push(steps, step);
    }
    for (size_t i = 0; i < steps_count(steps); i++)
        stomp_apply_answer(connection, &steps_at(steps, i)->answer);
    steps_free(steps);
    free(transaction);
    return are_taken;
}

static struct transaction *require_transaction(const struct stomp_call *call)
{
    struct slice name;
    struct transaction *transaction;
    return stomp_require(call, SLICE("transaction"), &name) &&
                   stomp_find_transaction(call, &transaction)
               ? transaction
               : NULL;
}

/* What fails stays deferred: the connection ends, and that frees it. */
bool stomp_commit_deferred(const struct stomp_call *call)
{
    struct stomp_connection *connection = call->connection;
    struct transaction *transaction = connection->deferred;
    struct demand demand = {.is_atomic = !transaction->is_lone_send};
    for (size_t i = 0; i < steps_count(&transaction->steps); i++) {
        const struct step *step = steps_at(&transaction->steps, i);
        if (step->outgoing.message ? !outgoing_check(call, &step->outgoing)
                                   : !stomp_check_answer(call, &step->answer))
            return false;
        if (step->outgoing.message)
            demand_add(&demand, &connection->client, step->outgoing.message, NULL);
        else
            stomp_add_answer_to_demand(connection, &step->answer, &demand);
    }
    struct clearance clearance = client_clear_all(&connection->client, &demand);
    if (clearance.verdict == REFUSED)
        return error_set_code(call->error, STOMP_REFUSED, "%s", clearance.reason);
    if (clearance.verdict == DEFERRED) {
        stomp_await_flow(connection, clearance.reason);
        return true;
    }
    connection->deferred = NULL;
    store_group_begin(connection->broker->store, clearance.log_bytes);
    bool are_taken = finish(connection, transaction, &clearance);
    stomp_commit_answers(connection);
    store_group_end(connection->broker->store);
    return are_taken || outgoing_report_full_queue(call);
}

bool transaction_send_alone(const struct stomp_call *call, const struct outgoing *outgoing)
{
    struct stomp_connection *connection = call->connection;
    connection->deferred = memory_zalloc(sizeof(struct transaction));
    steps_push(&connection->deferred->steps, (struct step){.outgoing = *outgoing});
    connection->deferred->is_lone_send = true;
    connection->transaction_step_count++;
    return stomp_commit_deferred(call);
}

bool stomp_on_commit(const struct stomp_call *call)
{
    struct transaction *transaction = require_transaction(call);
    if (!transaction)
        return false;
    map_remove(&call->connection->transactions, transaction->name);
    call->connection->deferred = transaction;
    return stomp_commit_deferred(call);
}

bool stomp_on_abort(const struct stomp_call *call)
{
    struct transaction *transaction = require_transaction(call);
    if (!transaction)
        return false;
    map_remove(&call->connection->transactions, transaction->name);
    finish(call->connection, transaction, NULL);
    return true;
}

void stomp_transactions_end(struct stomp_connection *connection)
{
    map_for_each(struct transaction, transaction, &connection->transactions)
        finish(connection, transaction, NULL);
    map_free(&connection->transactions);
    if (connection->deferred)
        finish(connection, connection->deferred, NULL);
    connection->deferred = NULL;
}
