/* Why something failed, in words for a person. A function that can fail returns false (or NULL)
 * and fills in an error, and each caller may put its own context in front. */
#pragma once

#include <stdbool.h>

enum {
    ERROR_MAX_BYTES = 1024
};

struct error {
    int code; /* an errno, or a status of the module that failed; 0 if there is none */
    char message[ERROR_MAX_BYTES];
};

__attribute__((cold, format(printf, 3, 4))) void error_format(struct error *error, int code,
                                                              const char *format, ...);
__attribute__((cold, format(printf, 3, 4))) void error_format_errno(struct error *error, int number,
                                                                    const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_prefix(struct error *error, const char *format,
                                                        ...);

static inline bool error_result(void)
{
    return false;
}

/* These evaluate to false, for `return error_set(error, ...)`. They are macros so that the
 * compiler and the analyzer can see that. */
#define error_set(error, ...) (error_format(error, 0, __VA_ARGS__), error_result())
#define error_set_code(error, code, ...) (error_format(error, code, __VA_ARGS__), error_result())
/* Appends ": " and the text of the errno `number`. */
#define error_set_errno(error, number, ...) \
    (error_format_errno(error, number, __VA_ARGS__), error_result())
/* Puts the context and ": " before the message. */
#define error_wrap(error, ...) (error_prefix(error, __VA_ARGS__), error_result())
