/* The settings table, and the page that describes it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/config.h"
#include "config/reference.h"
#include "config/settings.h"
#include "config/value.h"
#include "support/unit.h"

/* CMake hands the compiler absolute paths. */
static char *read_reference_page(void)
{
    const char *name = strrchr(__FILE__, '/');
    char *path = memory_format("%.*s/../../docs/settings.md", (int)(name - __FILE__), __FILE__);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    char *page = memory_zalloc(MIB);
    assert_in_range(fread(page, 1, MIB, file), 1, MIB - 1);
    fclose(file);
    free(path);
    return page;
}

/* To renew it: stoatmq config reference > docs/settings.md */
TEST(the_page_is_what_the_table_makes)
{
    char *page = read_reference_page();
    struct buffer made = {0};
    config_put_reference(&made);
    assert_slice_equal(slice_of_text(page), buffer_slice(&made));
    buffer_free(&made);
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
        if (setting->is_needed)
            continue;
        if (setting->yields_to)
            assert_int_equal(setting_find_child(parent, slice_of_text(setting->yields_to))->offset,
                             setting->offset);
        const char *sample = setting->type == SETTING_HOST ? "localhost" : "1";
        const char *text = setting->may_be_unset ? sample : setting->default_text;
        if (!text && parent->type == SETTING_LIST)
            text = parent->min > 0 || parent->is_plain ? setting->default_item_text : sample;
        assert_non_null(text);

        void *record = memory_zalloc(MAX(sizeof(struct config), sizeof(struct route_config)));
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
        cmocka_unit_test(the_page_is_what_the_table_makes),
        cmocka_unit_test(every_row_has_help_a_name_of_its_own_and_a_valid_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
