/* Deleting a virtual host. One change to the log marks it as deleted and frees its name. What it
 * holds is then out of reach, and is removed a little in each turn, also after a restart. */
#pragma once

#include "broker/vhost.h"

/* Ends its connections. It must not be configured, and is freed no sooner than by broker_run. */
void demolition_begin(struct vhost *vhost);
/* For a hidden one that the store has as deleted. */
void demolition_resume(struct vhost *vhost);
