/* Plays the core events that QEMU lacks. Writing "0x60 1000" to /dev/core_events makes event 0x60
 * happen 1000 times in user mode on the writer's CPU.
 *
 * Only the counter registers are touched. Which event is on which counter, and when, is left to
 * the kernel's PMU driver, so an event that is not scheduled misses the count, as on a real core. */
#include <asm/sysreg.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

/* Arm ARM: PMCR_EL0.N, PMEVTYPER<n>_EL0.evtCount and .U */
#define COUNTERS(pmcr) (((pmcr) >> 11) & 0x1f)
#define EVENT_NUMBER 0xffff
#define EXCLUDES_USER_MODE BIT(30)

static void advance_counter(unsigned counter, u32 event, u32 times)
{
    u64 sum;

    write_sysreg(counter, pmselr_el0);
    isb();
    if ((read_sysreg(pmxevtyper_el0) & (EVENT_NUMBER | EXCLUDES_USER_MODE)) != event)
        return;
    sum = (u64)(u32)read_sysreg(pmxevcntr_el0) + times;
    write_sysreg((u32)sum, pmxevcntr_el0);
    if (sum > U32_MAX)
        write_sysreg(BIT(counter), pmovsset_el0);
}

static ssize_t play(struct file *file, const char __user *data, size_t size, loff_t *offset)
{
    char line[32] = "";
    unsigned long flags, enabled;
    unsigned counter;
    u32 event, times;

    if (size >= sizeof line || copy_from_user(line, data, size) || sscanf(line, "%x %u", &event, &times) != 2)
        return -EINVAL;
    local_irq_save(flags);
    enabled = read_sysreg(pmcntenset_el0);
    for_each_set_bit(counter, &enabled, COUNTERS(read_sysreg(pmcr_el0)))
    {
        advance_counter(counter, event, times);
    }
    local_irq_restore(flags);
    return size;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .write = play};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "core_events", .fops = &operations, .mode = 0666};

module_misc_device(device);
MODULE_DESCRIPTION("Core PMU events on demand, for memtraffic's tests");
MODULE_LICENSE("Dual MIT/GPL");
