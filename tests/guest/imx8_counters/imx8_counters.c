/* Plays the counters of the i.MX8's memory controller, which start again from 0 whenever the driver has read
 * them. The RAM that stands in for its registers cannot do that, so each counter is loaded just before a
 * read. The running totals are the module's parameters `reads` and `writes`. */
#include <linux/io.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define REGISTERS 0x7f000000             /* as in three-clusters.dts */
#define CONTROL(counter) (4 * (counter)) /* its event is in the top byte */
#define COUNT(counter) (0x20 + 4 * (counter))
#define READ_CYCLES 0x2a
#define WRITE_CYCLES 0x2b

static unsigned reads, writes;
module_param(reads, uint, 0644);
module_param(writes, uint, 0644);

static void __iomem *registers;

static u32 take(const unsigned *total, unsigned *taken)
{
    unsigned now = READ_ONCE(*total);

    return now - xchg(taken, now);
}

static int load_counter(struct kprobe *probe, struct pt_regs *call)
{
    static unsigned taken_reads, taken_writes;
    int counter = ((struct perf_event *)regs_get_kernel_argument(call, 0))->hw.idx;
    u32 event = readl(registers + CONTROL(counter)) >> 24;

    if (event == READ_CYCLES)
        writel(take(&reads, &taken_reads), registers + COUNT(counter));
    else if (event == WRITE_CYCLES)
        writel(take(&writes, &taken_writes), registers + COUNT(counter));
    return 0;
}

static struct kprobe before_read = {.symbol_name = "ddr_perf_event_update", .pre_handler = load_counter};

static int __init load(void)
{
    registers = ioremap(REGISTERS, PAGE_SIZE);
    return registers ? register_kprobe(&before_read) : -ENOMEM;
}

static void __exit unload(void)
{
    unregister_kprobe(&before_read);
    iounmap(registers);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("An i.MX8 memory controller's counters, for memtraffic's tests");
MODULE_LICENSE("Dual MIT/GPL");
