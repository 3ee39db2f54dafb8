#include "cli/password_input.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

void password_ask(const char *prompt, struct buffer *password)
{
    const char *answer = getpass(prompt);
    put_bytes(password, slice_of_text(answer ? answer : ""));
}

/* PowerShell puts a byte-order mark before what it pipes, and CRLF behind. */
void password_read_line(FILE *file, struct buffer *password)
{
    for (int byte; password->size < BUFSIZ && (byte = getc(file)) != EOF && byte != '\n';)
        put_u8(password, (uint8_t)byte);
    if (slice_starts_with(buffer_slice(password), SLICE("\xEF\xBB\xBF")))
        buffer_drop_front(password, 3);
    if (password->size > 0 && password->data[password->size - 1] == '\r')
        password->size--;
}

bool password_find(const char *path, const char *variable, bool is_user_named, const char *prompt,
                   struct buffer *password, struct error *error)
{
    const char *value = getenv(variable);
    if (path) {
        FILE *file = fopen(path, "re");
        if (!file)
            return error_set_errno(error, errno, "can't read the password in %s", path);
        password_read_line(file, password);
        fclose(file);
    } else if (value || !is_user_named) {
        put_bytes(password, slice_of_text(value ? value : "guest"));
    } else if (isatty(STDIN_FILENO)) {
        password_ask(prompt, password);
    }
    return true;
}

bool password_read_new(struct buffer *password, struct error *error)
{
    if (!isatty(STDIN_FILENO)) {
        password_read_line(stdin, password);
        return true;
    }
    struct buffer again = {0};
    password_ask("Password: ", password);
    password_ask("Again: ", &again);
    bool is_same = slice_equals(buffer_slice(password), buffer_slice(&again));
    buffer_free(&again);
    return is_same || error_set(error, "the passwords differ");
}
