/* The file of settings that is read if none is named. */
#pragma once

/* The first that exists of stoatmq.yaml and cometmq.yaml in the current directory, and the
 * installation's: /etc/stoatmq/stoatmq.yaml for a program in /usr/bin, and
 * PREFIX/etc/stoatmq/stoatmq.yaml for one in another PREFIX/bin. NULL if none does. Free it. */
char *config_find_usual_file(void);
