#include "cpu/calibration.h"

#include "os/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define FORMAT "memtraffic.calibration"
#define VERSION "2"
#define LEAST_RATE 1000000 /* less is surely a figure in MB/s or GB/s */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const event_words[] = {
    [MTP_EVENTS_SPLIT] = "split",
    [MTP_EVENTS_COMBINED] = "combined",
    [MTP_EVENTS_L2] = "l2",
    [MTP_EVENTS_X86] = "x86",
};
static const char *const refill_words[] = {
    [MTP_REFILL_UNCHECKED] = "unchecked", [MTP_REFILL_EXACT] = "exact", [MTP_REFILL_LOW] = "low",
    [MTP_REFILL_HIGH] = "high",           [MTP_REFILL_DEAD] = "dead",
};
static const char *const write_words[] = {
    [MTP_WRITES_HIGH] = "high",
    [MTP_WRITES_EXACT] = "exact",
    [MTP_WRITES_LOW] = "low",
    [MTP_WRITES_UNRELIABLE] = "unreliable",
};

static const char *const mode_words[] = {[MTP_MODE_ALL] = "all", [MTP_MODE_USER] = "user"};

struct mtp_width_label mtp_width_label(double width)
{
    struct mtp_width_label label;
    unsigned thousandths = (unsigned)(width * 1000 + 0.5);
    int length = snprintf(label.text, sizeof label.text, "%u.%03u", thousandths / 1000, thousandths % 1000);
    while (label.text[length - 1] == '0')
        length--;
    label.text[length - (label.text[length - 1] == '.')] = '\0';
    return label;
}

static void format_core(char *text, size_t size, const char *id, const struct mtp_core_calibration *core)
{
    if (core->width == 0 || !event_words[core->events])
        return;
    mtp_append(text, size, "\ncore = %s\nevents = %s\nbytes_per_count = %s\nwrites = %s\nrefill = %s\n", id,
               event_words[core->events], mtp_width_label(core->width).text, write_words[core->write_trust],
               refill_words[core->refill_trust]);
    if (mode_words[core->mode])
        mtp_append(text, size, "mode = %s\n", mode_words[core->mode]);
}

static void format_ceiling(char *text, size_t size, const struct mtp_topology *topology,
                           const struct mtp_ceiling *ceiling)
{
    if (ceiling->bytes_per_s == 0)
        return;
    mtp_append(text, size,
               "\nceiling_bytes_per_s = %" PRIu64 "\none_core_bytes_per_s = %" PRIu64
               "\nceiling_cpus = %s\nceiling_core = %s\n",
               ceiling->bytes_per_s, ceiling->one_core_bytes_per_s, mtp_cpuset_list(&ceiling->cpus).text,
               topology->clusters[0].id);
    if (ceiling->disturbed)
        mtp_append(text, size, "ceiling_disturbed = yes\n");
}

void mtp_calibration_format(char *text, size_t size, const struct mtp_topology *topology, const char *chip,
                            const struct mtp_calibration *calibration)
{
    snprintf(text, size,
             "# Written by 'memtraffic calibrate --save'. Delete it to go back to the built-in factors.\n"
             "format = " FORMAT "\nversion = " VERSION "\nchip = %s\n",
             chip);
    format_ceiling(text, size, topology, &calibration->ceiling);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        const struct mtp_cluster *cluster = &topology->clusters[i];
        if (calibration->cores[i].width > 0)
            mtp_append(text, size, "\n# %s, CPUs %s", cluster->name, mtp_cpuset_list(&cluster->cpus).text);
        format_core(text, size, cluster->id, &calibration->cores[i]);
    }
    for (size_t i = 0; i < calibration->offline_count; i++)
        format_core(text, size, calibration->offline[i].id, &calibration->offline[i].core);
    mtp_append(text, size, "\nend = yes\n");
}

enum key {
    KEY_FORMAT,
    KEY_VERSION,
    KEY_CHIP,
    KEY_END,
    KEY_CEILING,
    KEY_ONE_CORE,
    KEY_CEILING_CPUS,
    KEY_CEILING_CORE,
    KEY_DISTURBED,
    KEY_CORE,
    KEY_EVENTS,
    KEY_WIDTH,
    KEY_WRITES,
    KEY_REFILL,
    KEY_MODE,
    KEYS,
};

static const char *const key_words[KEYS] = {
    [KEY_FORMAT] = "format",
    [KEY_VERSION] = "version",
    [KEY_CHIP] = "chip",
    [KEY_END] = "end",
    [KEY_CEILING] = "ceiling_bytes_per_s",
    [KEY_ONE_CORE] = "one_core_bytes_per_s",
    [KEY_CEILING_CPUS] = "ceiling_cpus",
    [KEY_CEILING_CORE] = "ceiling_core",
    [KEY_DISTURBED] = "ceiling_disturbed",
    [KEY_CORE] = "core",
    [KEY_EVENTS] = "events",
    [KEY_WIDTH] = "bytes_per_count",
    [KEY_WRITES] = "writes",
    [KEY_REFILL] = "refill",
    [KEY_MODE] = "mode",
};

struct parser {
    const struct mtp_topology *topology;
    const char *chip;
    struct mtp_calibration *calibration;
    struct mtp_core_calibration *core; /* the one that is being described */
    unsigned seen_keys, seen_clusters;
};

static int find_word(const char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && !strcasecmp(words[i], word))
            return (int)i;
    return -1;
}

/* Not strtod, which follows the locale of the program that we are a library of. */
static double parse_width(const char *text)
{
    double width = 0;
    double place = 1;
    for (; *text >= '0' && *text <= '9'; text++)
        width = width * 10 + (*text - '0');
    if (*text == '.')
        for (text++; *text >= '0' && *text <= '9'; text++)
            width += (*text - '0') * (place /= 10);
    return *text == '\0' && width >= MTP_LEAST_WIDTH && width <= MTP_MOST_WIDTH ? width : 0;
}

/* These return what is wrong, or NULL. */

static const char *begin_core(struct parser *parser, const char *id)
{
    parser->seen_keys &= (1U << KEY_CORE) - 1;
    for (size_t i = 0; i < parser->topology->cluster_count; i++) {
        if (strcasecmp(parser->topology->clusters[i].id, id) != 0)
            continue;
        if (parser->seen_clusters >> i & 1)
            return "is there twice";
        parser->seen_clusters |= 1U << i;
        parser->core = &parser->calibration->cores[i];
        return NULL;
    }
    bool any_offline = false;
    for (size_t i = 0; i < parser->topology->cluster_count; i++)
        any_offline |= mtp_cpuset_count(&parser->topology->clusters[i].assumed) > 0;
    if (!any_offline || parser->calibration->offline_count == MTP_MAX_CLUSTERS)
        return "is not a core of this device";
    struct mtp_offline_core *offline = &parser->calibration->offline[parser->calibration->offline_count++];
    mtp_copy(offline->id, sizeof offline->id, id);
    parser->core = &offline->core;
    return NULL;
}

static const char *describe_core(struct mtp_core_calibration *core, enum key key, const char *value)
{
    int word;
    if (!core)
        return "comes before any core";
    if (key == KEY_WIDTH) {
        core->width = parse_width(value);
        return core->width > 0 ? NULL : "is not a number from 1 to 4096, such as 16 or 21.3";
    }
    if (key == KEY_EVENTS && (word = find_word(event_words, MTP_COUNT(event_words), value)) >= 0)
        core->events = (enum mtp_core_events)word;
    else if (key == KEY_REFILL && (word = find_word(refill_words, MTP_COUNT(refill_words), value)) >= 0)
        core->refill_trust = (enum mtp_refill_trust)word;
    else if (key == KEY_WRITES && (word = find_word(write_words, MTP_COUNT(write_words), value)) >= 0)
        core->write_trust = (enum mtp_write_trust)word;
    else if (key == KEY_MODE && (word = find_word(mode_words, MTP_COUNT(mode_words), value)) >= 0)
        core->mode = (enum mtp_counting_mode)word;
    else
        return "has an unknown value";
    return NULL;
}

static const char *take_rate(const char *value, uint64_t *rate)
{
    return mtp_parse_u64(value, rate) && *rate >= LEAST_RATE
               ? NULL
               : "is not a whole number of at least 1000000, in digits alone";
}

static const char *take_setting(struct parser *parser, enum key key, const char *value)
{
    struct mtp_ceiling *ceiling = &parser->calibration->ceiling;
    if (key != KEY_CORE && parser->seen_keys >> key & 1)
        return "is there twice";
    parser->seen_keys |= 1U << key;
    switch (key) {
    case KEY_FORMAT:
        return strcasecmp(value, FORMAT) ? "is not " FORMAT : NULL;
    case KEY_VERSION:
        return !strcmp(value, "1") || !strcmp(value, VERSION)
                   ? NULL
                   : "is not a version that this memtraffic reads, 1 or " VERSION;
    case KEY_CHIP:
        return strcasecmp(value, parser->chip) ? "is from another device" : NULL;
    case KEY_END:
        return NULL;
    case KEY_CEILING:
        return take_rate(value, &ceiling->bytes_per_s);
    case KEY_ONE_CORE:
        return take_rate(value, &ceiling->one_core_bytes_per_s);
    case KEY_CEILING_CPUS:
        return mtp_cpuset_parse(value, &ceiling->cpus) && mtp_cpuset_count(&ceiling->cpus)
                   ? NULL
                   : "is not a list of CPUs, such as 0-7";
    case KEY_CEILING_CORE:
        return strcasecmp(value, parser->topology->clusters[0].id) ? "is from another device" : NULL;
    case KEY_DISTURBED:
        ceiling->disturbed = !strcasecmp(value, "yes");
        return ceiling->disturbed || !strcasecmp(value, "no") ? NULL : "is neither yes nor no";
    case KEY_CORE:
        return begin_core(parser, value);
    default:
        return describe_core(parser->core, key, value);
    }
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

static void list_words(const char *const *words, size_t count, struct mtp_error *err)
{
    const char *before = "; the values are ";
    for (size_t i = 0; i < count; i++) {
        if (words[i]) {
            mtp_append(err->reason, sizeof err->reason, "%s%s", before, words[i]);
            before = ", ";
        }
    }
}

/* A line that was pasted or typed can look right and not be. */
static void add_hint(const struct parser *parser, int key, const char *name, const char *value,
                     struct mtp_error *err)
{
    if (!is_ascii(name) || !is_ascii(value))
        mtp_append(err->reason, sizeof err->reason,
                   "; it has a character outside ASCII, such as a no-break space");
    else if (*value == '"' || *value == '\'')
        mtp_append(err->reason, sizeof err->reason, "; write it without quotes");
    else if (key == KEY_CHIP)
        mtp_append(err->reason, sizeof err->reason, "; this device is '%s'", parser->chip);
    else if (key == KEY_EVENTS)
        list_words(event_words, MTP_COUNT(event_words), err);
    else if (key == KEY_WRITES)
        list_words(write_words, MTP_COUNT(write_words), err);
    else if (key == KEY_REFILL)
        list_words(refill_words, MTP_COUNT(refill_words), err);
    else if (key == KEY_MODE)
        list_words(mode_words, MTP_COUNT(mode_words), err);
}

static int take_line(struct parser *parser, char *line, unsigned number, struct mtp_error *err)
{
    line[strcspn(line, "#")] = '\0';
    if (!*(line = mtp_trim(line)))
        return 0;
    char *value = strchr(line, '=');
    if (!value)
        return mtp_fail(err, MTP_E_IO, "line %u is not 'key = value'", number);
    *value = '\0';
    value = mtp_trim(value + 1);
    int key = find_word(key_words, KEYS, mtp_trim(line));
    const char *wrong = key < 0 ? "has an unknown key" : take_setting(parser, (enum key)key, value);
    if (!wrong)
        return 0;
    mtp_fail(err, MTP_E_IO, "line %u, '%.40s = %.60s', %s", number, line, value, wrong);
    add_hint(parser, key, line, value, err);
    return err->code;
}

static bool can_count(const struct mtp_core *core, enum mtp_core_events events)
{
    if (core->events == MTP_EVENTS_UNDOCUMENTED || core->events == MTP_EVENTS_SPLIT)
        return events == MTP_EVENTS_SPLIT || events == MTP_EVENTS_COMBINED;
    return events == core->events;
}

static int check_whole(const struct parser *parser, struct mtp_error *err)
{
    for (int key = KEY_FORMAT; key <= KEY_END; key++)
        if (!(parser->seen_keys >> key & 1))
            return mtp_fail(err, MTP_E_IO, "it has no '%s' line, so it is cut short or is not a calibration",
                            key_words[key]);
    for (int key = KEY_ONE_CORE; parser->seen_keys >> KEY_CEILING & 1 && key <= KEY_CEILING_CORE; key++)
        if (!(parser->seen_keys >> key & 1))
            return mtp_fail(err, MTP_E_IO, "it has a ceiling and no '%s' line", key_words[key]);
    for (size_t i = 0; i < parser->topology->cluster_count; i++) {
        const struct mtp_cluster *cluster = &parser->topology->clusters[i];
        const struct mtp_core_calibration *core = &parser->calibration->cores[i];
        if (parser->seen_clusters >> i & 1 && (core->width == 0 || !can_count(cluster->core, core->events)))
            return mtp_fail(err, MTP_E_IO, "core %s lacks bytes_per_count, or events that it has",
                            cluster->id);
    }
    return 0;
}

int mtp_calibration_parse(char *text, const struct mtp_topology *topology, const char *chip,
                          struct mtp_calibration *calibration, struct mtp_error *err)
{
    struct parser parser = {topology, chip, calibration};
    int rc = 0;
    *calibration = (struct mtp_calibration){0};
    if (mtp_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    for (unsigned number = 1; rc == 0 && *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (mtp_starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        rc = take_line(&parser, line, number, err);
    }
    if (rc == 0)
        rc = check_whole(&parser, err);
    if (rc)
        *calibration = (struct mtp_calibration){0};
    return rc;
}
