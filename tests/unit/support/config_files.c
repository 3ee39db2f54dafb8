#include "support/config_files.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/reader.h"
#include "support/unit.h"

int config_files_enter(void **state)
{
    char *directory = memory_strdup("/tmp/stoatmq-config-XXXXXX");
    *state = directory;
    clearenv();
    return mkdtemp(directory) ? chdir(directory) : -1;
}

int config_files_leave(void **state)
{
    DIR *directory = opendir(*state);
    if (!directory)
        return -1;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    int result = rmdir(*state);
    free(*state);
    return result;
}

void config_files_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static char *take_text(struct buffer *buffer)
{
    put_u8(buffer, '\0');
    return (char *)buffer->data;
}

struct config_outcome config_case_load(struct config_case given)
{
    const char *const names[] = {"a.yaml", "b.toml", "c.properties"};
    const char *const texts[] = {given.yaml ? given.yaml : "", given.toml ? given.toml : "",
                                 given.properties ? given.properties : ""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        config_files_write(names[i], texts[i]);
    struct config_sources sources = {names, COUNT_OF(names), given.set, 0};
    while (sources.assignment_count < COUNT_OF(given.set) && given.set[sources.assignment_count])
        sources.assignment_count++;
    if (given.variable)
        putenv((char *)given.variable);

    struct buffer problems = {0};
    struct buffer listing = {0};
    put_u8(&listing, '\n');
    struct config *config = config_load_sources(&sources, &problems, &listing);
    clearenv();
    return (struct config_outcome){config, take_text(&problems), take_text(&listing)};
}

void config_outcome_free(struct config_outcome *outcome)
{
    config_free(outcome->config);
    free(outcome->problems);
    free(outcome->listing);
}

static void expect_problems(struct config_case given, const char *problems, bool is_accepted)
{
    struct config_outcome outcome = config_case_load(given);
    assert_slice_equal(slice_of_text(outcome.problems), slice_of_text(problems));
    assert_int_equal(outcome.config != NULL, is_accepted);
    config_outcome_free(&outcome);
}

void expect_refusal(struct config_case given, const char *problems)
{
    expect_problems(given, problems, false);
}

void expect_warning(struct config_case given, const char *problems)
{
    expect_problems(given, problems, true);
}

void expect_shown(struct config_case given, const char *lines)
{
    struct config_outcome outcome = config_case_load(given);
    if (!outcome.config)
        fail_msg("%s", outcome.problems);
    for (struct reader rest = reader_of(slice_of_text(lines)); rest.left > 0;) {
        struct slice wanted = read_past(&rest, SLICE("\n"));
        char *line = memory_format("\n%.*s\n", SLICE_ARGS(wanted));
        assert_contains(outcome.listing, line);
        free(line);
    }
    config_outcome_free(&outcome);
}
