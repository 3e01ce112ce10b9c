#include "unit.h"

#include "sampling/maps.h"
#include "sampling/perf_ring.h"
#include "sampling/sample_events.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char text[4096];

static struct json start_output(void)
{
    memset(text, 0, sizeof text);
    return (struct json){.out = fmemopen(text, sizeof text - 1, "w")};
}

TEST(a_sample_across_the_end_of_a_perf_ring_gets_boot_time)
{
    enum {
        DATA = 4096
    };
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct perf_ring perf = {{calloc(1, page_size + DATA), DATA}, .cpu = 3};
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t time_ns, depth, chain[3];
    } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample},
                7,
                8,
                100,
                3,
                {PERF_CONTEXT_USER, 11, 12}};
    perf.buffer.page->data_head = perf.buffer.page->data_tail = DATA - 16;
    for (size_t i = 0; i < sizeof sample; i++)
        memcpy((char *)perf.buffer.page + page_size + perf.buffer.page->data_head++ % DATA,
               (char *)&sample + i, 1);
    struct json json = start_output();
    perf_ring_drain(&perf, &json, &(struct sample_layout){.clock_gap_ns = 5000});
    fclose(json.out);
    free(perf.buffer.page);
    assert_string_equal(text,
                        "{\"type\":\"stack\",\"t\":5100,\"pid\":7,\"tid\":8,\"cpu\":3,\"ips\":[11,12]}\n");
}

TEST(an_idle_cpu_keeps_its_traffic_but_not_its_time)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t time_ns, depth;
    } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof sample}, .time_ns = 100};
    struct json json = start_output();
    perf_record_write(&json, &(struct sample_layout){.keeps_idle = false}, 1, &sample, sizeof sample);
    perf_record_write(&json, &(struct sample_layout){.keeps_idle = true}, 2, &sample, sizeof sample);
    fclose(json.out);
    assert_string_equal(
        text, "{\"type\":\"stack\",\"t\":100,\"pid\":0,\"tid\":0,\"cpu\":2,\"kernel\":true,\"ips\":[]}\n");
}

TEST(of_a_stack_only_the_pointers_to_code_and_to_frames_are_written)
{
    static struct code_filter filter;
    code_filter_add(&filter, 0x7000000000, 1 << 20);
    const uint64_t signed_address = 0x002a008000000000 | 0x7000000010;
    const uint64_t words[] = {0, 0x70000fffff, 42, 0x10040, 0x10000, 0x6000000000, signed_address};
    struct json json = start_output();
    json_object(&json, NULL);
    stack_copy_write(&json, &filter, &(struct stack_copy){0x10000, 2, 3, words, sizeof words});
    fclose(json.out);
    char wanted[128];
    snprintf(wanted, sizeof wanted, "[65536,2,3],\"words\":[8,481037385727,24,65600,48,%" PRIu64 "]",
             signed_address);
    assert_contains(text, wanted);
}

TEST(code_is_copied_once_and_again_after_an_exec)
{
    static struct code_copies copies;
    static _Alignas(128) const char code[3 * 128];
    long ends[3];
    struct json json = start_output();
    for (size_t turn = 0; turn < MTP_COUNT(ends); turn++) {
        code_copies_forget(&copies, turn == 2 ? getpid() : getppid());
        code_copy_around(&copies, &json, 100, getpid(), getpid(), (uintptr_t)code + 128);
        ends[turn] = ftell(json.out);
    }
    fclose(json.out);
    assert_true(ends[0] > 0 && ends[1] == ends[0] && ends[2] == 2 * ends[0]);
}

TEST(a_library_inside_an_apk_has_its_own_build_id)
{
    struct {
        Elf32_Ehdr file;
        Elf32_Phdr segment;
        Elf32_Nhdr note;
        char name[4], id[4];
    } library = {{ELFMAG "\1", .e_phoff = sizeof library.file, .e_phnum = 1},
                 {PT_NOTE, sizeof library.file + sizeof library.segment, .p_filesz = 20},
                 {4, 4, 3},
                 "GNU",
                 {1, 2, 3, 4}};
    char path[] = "/tmp/memtraffic-XXXXXX.apk";
    int fd = mkstemps(path, 4);
    assert_int_equal(pwrite(fd, &library, sizeof library, 8192), sizeof library);
    struct json json = start_output();
    struct stat status;
    fstat(fd, &status);
    mapping_write(&json, NULL, 0, 7,
                  &(struct mapping){1, 1, 16384, true, path, status.st_dev, status.st_ino});
    fclose(json.out);
    close(fd);
    unlink(path);
    assert_contains(text, "\"build_id\":\"01020304\",\"elf_offset\":8192}");
    assert_int_equal(find_build_id(&library, sizeof library - 1).size, 0);
}

TEST(lines_of_maps_keep_spaces_in_paths)
{
    struct mapping mapping;
    assert_true(mapping_parse("7f00-8000 r-xp 00001000 fe:01 42    /opt/my app/lib.so (deleted)", &mapping));
    assert_true(mapping.executable && mapping.size == 0x100 && mapping.offset == 0x1000);
    assert_int_equal(mapping.inode, 42);
    assert_string_equal(mapping.path, "/opt/my app/lib.so (deleted)");
    assert_true(mapping_parse("7f00-8000 rw-p 00000000 00:00 0", &mapping));
    assert_string_equal(mapping.path, "//anon");
    assert_false(mapping_parse("7f00-8000 rw-p", &mapping));
}

TEST(raw_events_are_hexadecimal)
{
    struct sample_event event;
    assert_true(sample_event_named("r17", &event) && event.config == 0x17);
    assert_true(sample_event_named("R0x20D1", &event) && event.config == 0x20d1);
    assert_false(sample_event_named("r", &event) || sample_event_named("refill", &event) ||
                 sample_event_named("", &event));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_across_the_end_of_a_perf_ring_gets_boot_time),
        cmocka_unit_test(an_idle_cpu_keeps_its_traffic_but_not_its_time),
        cmocka_unit_test(of_a_stack_only_the_pointers_to_code_and_to_frames_are_written),
        cmocka_unit_test(code_is_copied_once_and_again_after_an_exec),
        cmocka_unit_test(a_library_inside_an_apk_has_its_own_build_id),
        cmocka_unit_test(lines_of_maps_keep_spaces_in_paths),
        cmocka_unit_test(raw_events_are_hexadecimal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
