#include "stomp/service.h"

#include "stomp/connection.h"

void stomp_service_init(struct stomp_service *service, struct broker *broker, struct gate *gate,
                        const struct config *config)
{
    *service = (struct stomp_service){
        .protocol = {.open = stomp_session_open},
        .broker = broker,
        .config = &config->stomp,
        .gate = gate,
    };
}

void stomp_service_free(struct stomp_service *service)
{
    assert(service->connection_count == 0 && service->pending_request_count == 0);
    buffer_free(&service->memo.properties);
    buffer_free(&service->memo.headers);
    buffer_free(&service->unescaped);
    buffer_free(&service->tags);
    buffer_free(&service->properties);
}
