#include "hooks/near_names.h"
#include "hooks/symbols.h"
#include "hooks/weights.h"

static void ignore_slot(uint64_t distance, void *user)
{
    (void)distance;
    (void)user;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file_view file = {data, size};
    struct function_name name;
    name_parse("work", &name);
    elf_is_32_bit(file);
    elf_is_static(file);
    near_names_search(&(struct near_names){&name}, file);
    elf_each_slot(file, &(struct symbol){"work"}, size % 2, ignore_slot, NULL);

    struct weights weights = {0};
    weights_add(&weights, data, size);
    weights_per_token(&weights);
    return 0;
}
