/* What the `list` actions share. */
#pragma once

#include "cli/action.h"

/* Filters by the first operand and --stuck, sorts by --sort, and asks for no more than the table
 * shows. */
int list_prepare(struct order *order);
/* Filters again, since RabbitMQ does so only for a page, and never by --stuck. */
int list_narrow(struct order *order);
