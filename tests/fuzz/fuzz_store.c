/* The store's files, as verify, repair and a starting broker read them. The input lists records
 * without their framing, each a type and a string, so that checksums hide no parser. */
#include "broker/vhost.h"
#include "maintenance/tools.h"
#include "store/payload.h"
#include "support/fuzz.h"
#include "support/rig.h"

enum {
    SEGMENT_BYTES = 32 * KIB,
    DISK_BYTES = 4 * MIB,
    BLOCKS_MAX = 32,
    TURNS_MAX = 20,
    WALL_MS = 10000,
    TYPE_MASK = 0x7F, /* the other bit lets a reader skip the record */
};

/* In a type's place. Each but the last starts a file, and its string starts with a number. */
enum {
    START_SEGMENT = 'S',
    START_COMPACTED = 'M', /* also the lowest number that it stands for, then its outline */
    START_CHECKPOINT = 'K',
    FLIP_BIT = 'X', /* at that offset in the file, after its checksums are made */
};

struct image {
    struct disk *disk;
    uint8_t kind;
    struct file_header header;
    struct buffer bytes;
    size_t batch_start; /* 0 outside a batch */
    uint64_t flip_offset;
    size_t written_bytes;
};

static void put_record(struct buffer *out, uint8_t type, struct slice payload)
{
    size_t start = record_begin(out, type & TYPE_MASK);
    out->data[start + RECORD_HEADER_BYTES - 1] = type > TYPE_MASK;
    put_bytes(out, payload);
    record_end(out, start);
}

/* A batch record whose size is 0 gets the right one. */
static void end_batch(struct image *image)
{
    enum {
        SIZE_OFFSET = RECORD_HEADER_BYTES + 16
    };
    if (image->batch_start == 0)
        return;
    batch_end(&image->bytes);
    uint8_t *size = image->bytes.data + image->batch_start + SIZE_OFFSET;
    if (memcmp(size, "\0\0\0", sizeof(uint32_t)) == 0)
        set_le32(size, (uint32_t)(image->bytes.size - image->batch_start));
    image->batch_start = 0;
}

static void end_file(struct image *image)
{
    if (!image->kind)
        return;
    end_batch(image);
    struct buffer *bytes = &image->bytes;
    bool is_checkpoint = image->kind == START_CHECKPOINT;
    file_seal(bytes, is_checkpoint ? FILE_CHECKPOINT : FILE_SEGMENT, &image->header);
    if (image->flip_offset < bytes->size)
        bytes->data[image->flip_offset] ^= 1;

    struct layout layout;
    struct error error;
    layout_init(&layout, image->disk, "data", NULL, NULL);
    const struct directory *directory = is_checkpoint ? &layout.checkpoints : &layout.segments;
    assert(file_create_whole(directory, directory_path_of(directory, image->header.number),
                             buffer_slice(bytes), &error));
    layout_free(&layout);
    image->written_bytes += bytes->size;
    buffer_free(bytes);
}

static void start_file(struct image *image, uint8_t kind, struct reader fields)
{
    end_file(image);
    image->kind = kind;
    image->flip_offset = UINT64_MAX;
    image->header =
        (struct file_header){.number = read_u8(&fields), .salt = image->header.salt + 1};
    buffer_extend(&image->bytes, FILE_HEADER_BYTES);
    if (kind == START_COMPACTED) {
        image->header.merged_from = read_u8(&fields);
        put_record(&image->bytes, RECORD_SEGMENT, read_rest(&fields));
    }
    if (kind != START_CHECKPOINT)
        batch_end(&image->bytes); /* for its padding */
}

/* The store may ask for that much memory, and copes with a no. libFuzzer would call it a fault. */
static bool claims_huge_body(uint8_t type, struct slice payload)
{
    struct message_record message;
    return (type & TYPE_MASK) == RECORD_MESSAGE && message_record_read(payload, &message) &&
           message.body_size > DISK_BYTES;
}

static void add_item(struct image *image, uint8_t type, struct slice payload)
{
    struct reader fields = reader_of(payload);
    if (type == START_SEGMENT || type == START_COMPACTED || type == START_CHECKPOINT) {
        start_file(image, type, fields);
    } else if (type == FLIP_BIT) {
        image->flip_offset = read_varint(&fields);
    } else if (image->kind && !claims_huge_body(type, payload)) {
        if (type == RECORD_BATCH && payload.size >= BATCH_HEADER_BYTES - RECORD_HEADER_BYTES) {
            end_batch(image);
            image->batch_start = image->bytes.size;
        }
        put_record(&image->bytes, type, payload);
    }
}

static void write_files(struct disk *disk, struct reader items)
{
    struct image image = {.disk = disk};
    while (items.left > 0 && image.written_bytes + image.bytes.size < BLOCKS_MAX * BLOCK_BYTES) {
        uint8_t type = read_u8(&items);
        add_item(&image, type, read_var_string(&items));
    }
    end_file(&image);
}

static bool run_tool(struct rig *rig, bool (*tool)(struct tool_run *, struct error *))
{
    struct tool_run run = {.data_dir = "data"};
    layout_init(&run.layout, &rig->disk.disk, run.data_dir, NULL, NULL);
    run.layout.segment_size_bytes = SEGMENT_BYTES;
    bool ok = tool(&run, &rig->error);
    buffer_free(&run.out);
    layout_free(&run.layout);
    assert(sim_disk_open_count(&rig->disk) == 0);
    return ok;
}

struct drain {
    struct consumer consumer;
    size_t room;
};

static bool has_room(struct consumer *consumer)
{
    return CONTAINER_OF(consumer, struct drain, consumer)->room > 0;
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    struct drain *drain = CONTAINER_OF(consumer, struct drain, consumer);
    struct buffer headers = {0};
    if (!delivery_is_plain(delivery))
        delivery_put_headers(delivery, &headers);
    buffer_free(&headers);
    (--drain->room % 2 ? delivery_reject : delivery_settle)(delivery);
}

static void on_cancelled(__attribute__((unused)) struct consumer *consumer)
{
}

/* Reads every queue, while enough time passes for delays, checkpoints and compaction. */
static void drain_queues(struct rig *rig, struct broker *broker)
{
    static const struct consumer_calls calls = {
        .has_room = has_room, .deliver = deliver, .on_cancelled = on_cancelled};
    struct drain drains[16];
    size_t count = 0;
    struct consume_options options = {.start = {START_AT_TIME, 1}};
    struct vhost *vhost = vhost_declare(broker, SLICE("/"));
    map_for_each(struct queue, queue, &vhost->queues) {
        if (count == COUNT_OF(drains))
            break;
        drains[count] = (struct drain){.consumer.calls = &calls, .room = 8};
        count += consumer_start(&drains[count].consumer, queue, &options, &rig->error);
    }
    for (size_t turn = 0; turn < TURNS_MAX; turn++) {
        broker_run(broker);
        rig_run(rig);
        rig->clock.now_ms += 500;
        rig->clock.wall_ms += 500;
    }
    broker_begin_stop(broker);
    while (count > 0)
        consumer_stop(&drains[--count].consumer);
}

static void run_broker(struct rig *rig)
{
    if (!rig_try_open(rig))
        return;
    struct broker *broker = broker_new(rig->store, &rig->logger, &rig->clock, &rig->error);
    if (!broker)
        return;
    drain_queues(rig, broker);
    broker_free(broker);
}

/* The first byte says who reads them. */
void fuzz_store(struct slice input)
{
    struct reader reader = reader_of(input);
    uint8_t user = read_u8(&reader) % 4;
    struct rig rig;
    rig_init(&rig, 1, SEGMENT_BYTES);
    rig.clock.wall_ms = WALL_MS;
    rig.disk.capacity_bytes = DISK_BYTES;
    write_files(&rig.disk.disk, reader);
    if (user == 0)
        run_tool(&rig, tool_verify);
    else if (user > 1 || run_tool(&rig, tool_repair))
        run_broker(&rig);
    rig_free(&rig);
}
