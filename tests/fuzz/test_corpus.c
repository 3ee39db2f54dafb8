/* Runs each target on its corpus, without libFuzzer. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/fuzz.h"
#include "support/unit.h"

static void replay_file(void (*target)(struct slice input), const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    size_t size = (size_t)status.st_size;
    uint8_t *data = memory_alloc(size);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_int_equal(fread(data, 1, size, file), size);
    fclose(file);
    print_message("%s\n", path);
    fuzz_run(target, slice_of(data, size));
    free(data);
}

static void replay(void (*target)(struct slice input), const char *pattern)
{
    glob_t paths;
    assert_int_equal(glob(pattern, 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        replay_file(target, paths.gl_pathv[i]);
    globfree(&paths);
}

#define CORPUS_TEST(name)                          \
    TEST(name##_corpus)                            \
    {                                              \
        replay(fuzz_##name, "corpus/" #name "/*"); \
    }

CORPUS_TEST(admin)
CORPUS_TEST(amqp)
CORPUS_TEST(config)
CORPUS_TEST(http)
CORPUS_TEST(keycloak)
CORPUS_TEST(message)
CORPUS_TEST(stomp)
CORPUS_TEST(store)
CORPUS_TEST(text)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(admin_corpus),    cmocka_unit_test(amqp_corpus),
        cmocka_unit_test(config_corpus),   cmocka_unit_test(http_corpus),
        cmocka_unit_test(message_corpus),  cmocka_unit_test(stomp_corpus),
        cmocka_unit_test(store_corpus),    cmocka_unit_test(text_corpus),
        cmocka_unit_test(keycloak_corpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
