#include "store/disposal.h"

#include <stdlib.h>

static uint64_t step_bytes(const struct layout *layout)
{
    return layout_small_segment_bytes(layout);
}

struct disposal disposal_begin(const struct layout *layout, char *path)
{
    const struct directory *directory = &layout->segments;
    struct disposal disposal = {layout,
                                .size = directory_file_size(directory, memory_strdup(path))};
    struct error ignored; /* it is then freed at once */
    if (disposal.size > step_bytes(layout))
        file_open(&disposal.file, directory->disk, path, DISK_WRITE, &ignored);
    else
        free(path);
    return disposal;
}

/* The disk must lose the name first, or a power cut could bring it back on a file that is cut. */
void disposal_end(struct disposal *disposal)
{
    const struct layout *layout = disposal->layout;
    struct file *file = &disposal->file;
    struct error ignored; /* closing it frees the rest */
    bool goes_on =
        file_is_open(file) && file_is_nameless(file) && directory_sync(&layout->segments, &ignored);
    while (goes_on && disposal->size > 0) {
        disposal->size -= MIN(disposal->size, step_bytes(layout));
        goes_on = file_resize(file, disposal->size, &ignored);
    }
    file_close(file);
}
