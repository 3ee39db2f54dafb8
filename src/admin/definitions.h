/* Definitions in RabbitMQ's format: of the whole broker, or of the call's virtual host. */
#pragma once

#include "admin/api.h"

void definitions_export(struct api_call *call);
void definitions_import(struct api_call *call);
