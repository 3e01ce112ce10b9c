/* A report as text, JSON or CSV. docs/results.md gives the fields. */
#ifndef MTP_RESULT_WRITERS_H
#define MTP_RESULT_WRITERS_H

#include "output/json.h"
#include "result/result.h"

void write_text(FILE *out, const struct report *report);
/* `header` is false from the second report of a file on. */
void write_csv(FILE *out, const struct report *report, bool header, bool event_columns);
void write_json(struct json *json, const char *key, const struct report *report);

void print_absent(FILE *out, const struct mtp_absent_source *absent);

/* Pieces of the JSON that recordings use too. */
/* `quality` and `doubts`. */
void json_quality(struct json *json, const uint8_t doubts[MTP_DIRECTIONS]);
void json_notes(struct json *json, const struct mtp_figure_note *notes, size_t count);
void json_warning_fields(struct json *json, const struct mtp_figure_note *warning);
void json_name(struct json *json, const char *key, const char *name);
/* What says which event it is. */
void json_event_fields(struct json *json, const struct mtp_count *event);
/* null if it is unknown */
void json_event_value(struct json *json, const char *key, const struct mtp_count *event);
void json_absent(struct json *json, const struct mtp_absent_source *absent);
void json_device(struct json *json);
/* Nothing if none was measured. */
void json_ceiling(struct json *json, const struct mtp_ceiling *ceiling);

#endif
