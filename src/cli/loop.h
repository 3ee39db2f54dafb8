/* The event loop of a command that talks over the network and waits for each answer. */
#pragma once

#include "net/network.h"

struct command_loop {
    uv_loop_t events;
    uv_timer_t alarm;
    struct clock clock;
    struct logger logger;
    struct network network;
};

bool command_loop_open(struct command_loop *loop, struct error *error);
void command_loop_close(struct command_loop *loop);
/* Runs until `*is_done`, and returns false if that takes longer than `timeout_ms`. */
bool command_loop_wait(struct command_loop *loop, const bool *is_done, uint64_t timeout_ms);
