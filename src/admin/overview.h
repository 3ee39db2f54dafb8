/* The broker at a glance. Those who aren't monitors get the sums of their own virtual hosts. */
#pragma once

#include "admin/api.h"

void overview_answer(struct api_call *call);
