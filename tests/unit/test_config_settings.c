/* The settings table, and the page that describes it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/config.h"
#include "config/value.h"
#include "support/unit.h"

/* CMake hands the compiler absolute paths. */
static char *read_reference_page(void)
{
    const char *name = strrchr(__FILE__, '/');
    char *path =
        memory_format("%.*s/../../docs/configuration.md", (int)(name - __FILE__), __FILE__);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    char *page = memory_zalloc(MIB);
    assert_in_range(fread(page, 1, MIB, file), 1, MIB - 1);
    fclose(file);
    free(path);
    return page;
}

static size_t expect_rows(const char *page, const struct setting *parent, const char *prefix)
{
    size_t count = 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        char *text = NULL;
        if (setting->children && !setting->is_plain) {
            text = memory_format("%s%s%s.", prefix, setting->name,
                                 setting->type == SETTING_LIST ? "[]" : "");
            count += expect_rows(page, setting, text);
        } else {
            const char *shown = setting->is_plain ? "[]" : setting->default_text;
            text = shown ? memory_format("\n| `%s%s` | `%s` |", prefix, setting->name,
                                         shown[0] ? shown : "\"\"")
                         : memory_format("\n| `%s%s` | %s |", prefix, setting->name,
                                         setting->may_be_unset ? "unset" : "required");
            if (!strstr(page, text))
                fail_msg("docs/configuration.md lacks this row:%s", text);
            count++;
        }
        free(text);
    }
    return count;
}

TEST(the_page_lists_exactly_the_settings_with_their_defaults)
{
    char *page = read_reference_page();
    size_t row_count = 0;
    for (const char *row = strstr(page, "\n| `"); row; row = strstr(row + 1, "\n| `"))
        row_count++;
    assert_int_equal(expect_rows(page, &settings_root, ""), row_count);
    free(page);
}

static void expect_sound_rows(const struct setting *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        assert_true(strlen(setting->help) > 0);
        assert_ptr_equal(setting_find_child(parent, slice_of_text(setting->name)), setting);
        if (setting->children) {
            expect_sound_rows(setting);
            continue;
        }
        if (setting->yields_to)
            assert_int_equal(setting_find_child(parent, slice_of_text(setting->yields_to))->offset,
                             setting->offset);
        const char *text = setting->may_be_unset ? "1" : setting->default_text;
        if (!text && parent->type == SETTING_LIST)
            text = setting->default_item_text;
        assert_non_null(text);

        void *record = memory_zalloc(MAX(sizeof(struct config), parent->item_size));
        assert_true(setting_parse_value(setting, slice_of_text(text), record));
        setting_free_value(setting, record);
        free(record);
    }
}

TEST(every_row_has_help_a_name_of_its_own_and_a_valid_default)
{
    expect_sound_rows(&settings_root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_lists_exactly_the_settings_with_their_defaults),
        cmocka_unit_test(every_row_has_help_a_name_of_its_own_and_a_valid_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
