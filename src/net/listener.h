/* A listening socket. */
#pragma once

#include "net/network.h"

void listeners_resume(struct network *network);
void listeners_close(struct network *network);
