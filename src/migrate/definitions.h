/* Imports the source's definitions, as far as they concern the chosen virtual hosts. */
#pragma once

#include "migrate/migration.h"

/* What the destination doesn't honour is a problem in the report, and no failure. */
bool definitions_move(struct migration *migration, struct error *error);
