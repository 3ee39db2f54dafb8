/* The load tool's driver for AMQP 0-9-1. */
#pragma once

#include "bench/driver.h"

extern const struct bench_driver bench_amqp_driver;
