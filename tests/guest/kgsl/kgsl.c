/* Just enough of KGSL, with an Adreno 750, for the two things that the simulator cannot give: 32-bit callers
 * and the kernel's own tracefs. Writing "READ_BEATS WRITE_BEATS" to /dev/kgsl-3d0 plays traffic.
 *
 * Fields are found by the offsets that msm_kgsl.h gives each word size, not through structs. */
#include <linux/compat.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#define CREATE_TRACE_POINTS
#include "kgsl_trace.h"

#define CHIP_ID 0x43051401
#define BUS_GROUP 0x0d

static unsigned perfcounter = 1;
module_param(perfcounter, uint, 0644);

/* By countable. Past 32 bits, so that a caller which drops the high word is caught. */
static u64 beats[48] = {[34] = 0x1ffffff00, [35] = 7, [46] = 0x500000000, [47] = 9};

/* The pointer or size at word number `index`. */
static u64 word(const void __user *argument, unsigned index)
{
    size_t size = in_compat_syscall() ? 4 : 8;
    u64 value = 0;

    return copy_from_user(&value, argument + index * size, size) ? 0 : value;
}

static long get_property(void __user *argument)
{
    u32 info[10] = {1, CHIP_ID};
    size_t size = in_compat_syscall() ? 24 : 40;

    if ((u32)word(argument, 0) != 1)
        return -ENODEV;
    if (word(argument, 2) != size)
        return -EINVAL;
    return copy_to_user(u64_to_user_ptr(word(argument, 1)), info, size) ? -EFAULT : 0;
}

static long read_counters(void __user *argument)
{
    u32 __user *entry = u64_to_user_ptr(word(argument, 0));
    u32 count = word(argument, 1);
    u32 group, countable;

    if (!perfcounter)
        return -EPERM;
    if (count == 0 || count > 100)
        return -EINVAL;
    for (; count > 0; count--, entry += 4) {
        if (get_user(group, entry) || get_user(countable, entry + 1))
            return -EFAULT;
        if (group != BUS_GROUP || countable >= ARRAY_SIZE(beats))
            return -EINVAL;
        if (copy_to_user(entry + 2, &beats[countable], sizeof(u64)))
            return -EFAULT;
    }
    return 0;
}

static long control(struct file *file, unsigned request, unsigned long argument)
{
    if (request == (in_compat_syscall() ? 0xc00c0902 : 0xc0180902))
        return get_property((void __user *)argument);
    if (request == (in_compat_syscall() ? 0xc010093b : 0xc018093b))
        return read_counters((void __user *)argument);
    return request == 0xc0140938 ? 0 : -ENOTTY;
}

static ssize_t play(struct file *file, const char __user *data, size_t size, loff_t *offset)
{
    char line[48] = "";
    u64 reads, writes;

    if (size >= sizeof line || copy_from_user(line, data, size) ||
        sscanf(line, "%llu %llu", &reads, &writes) != 2)
        return -EINVAL;
    beats[34] += reads / 3;
    beats[35] += reads - reads / 3;
    beats[46] += writes / 3;
    beats[47] += writes - writes / 3;
    trace_kgsl_pwrstats(reads + writes);
    return size;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE, .write = play, .unlocked_ioctl = control, .compat_ioctl = control};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "kgsl-3d0", .fops = &operations, .mode = 0666};

module_misc_device(device);
MODULE_DESCRIPTION("A stand-in for KGSL, for memtraffic's tests");
MODULE_LICENSE("Dual MIT/GPL");
