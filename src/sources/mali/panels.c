#include "sources/mali/events.h"

/* The first six panels fill a screen of 80 x 24. */
const struct mtp_panel_row mtp_mali_panels[] = {
    {"Utilisation", "GPU cycles", "MaliGPUActiveCy", MTP_PANEL_PER_SECOND},
    {"Utilisation", "fragment", "MaliFragUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "non-fragment", "MaliNonFragUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "main", "MaliMainUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "compute, binning", "MaliCompOrBinningUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "tiler", "MaliTilerUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "execution core", "MaliCoreUtil", MTP_PANEL_PERCENT},
    {"Utilisation", "any core work", "MaliAnyUtil", MTP_PANEL_PERCENT},

    {"External bus", "reads", "MaliExtBusRd", MTP_PANEL_PER_SECOND},
    {"External bus", "writes", "MaliExtBusWr", MTP_PANEL_PER_SECOND},
    {"External bus", "read beats", "MaliExtBusRdBt", MTP_PANEL_PER_SECOND},
    {"External bus", "write beats", "MaliExtBusWrBt", MTP_PANEL_PER_SECOND},
    {"External bus", "read stalls", "MaliExtBusRdStallRate", MTP_PANEL_PERCENT},
    {"External bus", "write stalls", "MaliExtBusWrStallRate", MTP_PANEL_PERCENT},

    {"Read latency, cycles", "0-127", "MaliExtBusRdLat0", MTP_PANEL_HISTOGRAM},
    {"Read latency, cycles", "128-191", "MaliExtBusRdLat128", MTP_PANEL_HISTOGRAM},
    {"Read latency, cycles", "192-255", "MaliExtBusRdLat192", MTP_PANEL_HISTOGRAM},
    {"Read latency, cycles", "256-319", "MaliExtBusRdLat256", MTP_PANEL_HISTOGRAM},
    {"Read latency, cycles", "320-383", "MaliExtBusRdLat320", MTP_PANEL_HISTOGRAM},
    {"Read latency, cycles", "384+", "MaliExtBusRdLat384", MTP_PANEL_HISTOGRAM},

    {"Queues", "fragment", "MaliFragQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "non-fragment", "MaliNonFragQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "vertex", "MaliVertQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "main", "MaliMainQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "binning", "MaliBinningQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "compute", "MaliCompQueueUtil", MTP_PANEL_PERCENT},
    {"Queues", "interrupt pending", "MaliGPUIRQUtil", MTP_PANEL_PERCENT},

    {"L2 cache", "read lookups", "MaliL2CacheRdLookup", MTP_PANEL_PER_SECOND},
    {"L2 cache", "write lookups", "MaliL2CacheWrLookup", MTP_PANEL_PER_SECOND},
    {"L2 cache", "read misses", "MaliL2CacheRdMissRate", MTP_PANEL_PERCENT},
    {"L2 cache", "write misses", "MaliL2CacheWrMissRate", MTP_PANEL_PERCENT},
    {"L2 cache", "flushes", "MaliL2CacheFlush", MTP_PANEL_PER_SECOND},

    {"MMU", "lookups", "MaliMMULookup", MTP_PANEL_PER_SECOND},
    {"MMU", "level 2 hits", "MaliMMUL2Hit", MTP_PANEL_PER_SECOND},
    {"MMU", "level 3 hits", "MaliMMUL3Hit", MTP_PANEL_PER_SECOND},
    {"MMU", "level 2 reads", "MaliMMUL2Rd", MTP_PANEL_PER_SECOND},
    {"MMU", "level 3 reads", "MaliMMUL3Rd", MTP_PANEL_PER_SECOND},

    {"Shader units", "arithmetic", "MaliALUUtil", MTP_PANEL_PERCENT},
    {"Shader units", "load/store", "MaliLSUtil", MTP_PANEL_PERCENT},
    {"Shader units", "texture", "MaliTexUtil", MTP_PANEL_PERCENT},
    {"Shader units", "varying", "MaliVarUtil", MTP_PANEL_PERCENT},

    {"Reads in flight", "0-25%", "MaliExtBusRdOTQ1", MTP_PANEL_HISTOGRAM},
    {"Reads in flight", "25-50%", "MaliExtBusRdOTQ2", MTP_PANEL_HISTOGRAM},
    {"Reads in flight", "50-75%", "MaliExtBusRdOTQ3", MTP_PANEL_HISTOGRAM},
    {"Reads in flight", "75-100%", "MaliExtBusRdOTQ4", MTP_PANEL_HISTOGRAM},

    {"Writes in flight", "0-25%", "MaliExtBusWrOTQ1", MTP_PANEL_HISTOGRAM},
    {"Writes in flight", "25-50%", "MaliExtBusWrOTQ2", MTP_PANEL_HISTOGRAM},
    {"Writes in flight", "50-75%", "MaliExtBusWrOTQ3", MTP_PANEL_HISTOGRAM},
    {"Writes in flight", "75-100%", "MaliExtBusWrOTQ4", MTP_PANEL_HISTOGRAM},

    {"Jobs", "fragment", "MaliFragQueueJob", MTP_PANEL_PER_SECOND},
    {"Jobs", "non-fragment", "MaliNonFragQueueJob", MTP_PANEL_PER_SECOND},
    {"Jobs", "vertex", "MaliVertQueueJob", MTP_PANEL_PER_SECOND},
    {"Jobs", "main", "MaliMainQueueJob", MTP_PANEL_PER_SECOND},
    {"Jobs", "binning", "MaliBinningQueueJob", MTP_PANEL_PER_SECOND},
    {"Jobs", "compute", "MaliCompQueueJob", MTP_PANEL_PER_SECOND},

    {"Threads", "fragment", "MaliFragThread", MTP_PANEL_PER_SECOND},
    {"Threads", "non-fragment", "MaliNonFragThread", MTP_PANEL_PER_SECOND},
    {"Threads", "cycles for each", "MaliNonFragThroughputCy", MTP_PANEL_PLAIN},

    {"Command stream", "microcontroller", "MaliCSFMCUUtil", MTP_PANEL_PERCENT},
    {"Command stream", "execution", "MaliCSFCEUUtil", MTP_PANEL_PERCENT},
    {"Command stream", "load/store", "MaliCSFLSUUtil", MTP_PANEL_PERCENT},
    {NULL},
};
