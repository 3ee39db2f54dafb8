/* How a run ends when the broker breaks a promise. The campaign then adds the seed. */
#pragma once

__attribute__((noreturn, format(printf, 1, 2))) void fail_run(const char *format, ...);

#define require(condition, ...) ((condition) ? (void)0 : fail_run(__VA_ARGS__))
