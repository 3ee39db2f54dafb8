/* The load tool's driver for STOMP. */
#pragma once

#include "bench/driver.h"

extern const struct bench_driver bench_stomp_driver;
