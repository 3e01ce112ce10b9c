/* System settings that are changed for a run and put back. */
#ifndef MTP_OS_SETTING_H
#define MTP_OS_SETTING_H

/* Writes `value` and remembers what was there. Changes of one path nest. 0 or negative errno. */
int mtp_setting_change(const char *path, const char *value);
/* For a control that cannot be read: `undo` is what puts it back, and EINVAL for it means that there was
 * nothing to undo. Those made one after the other are undone in that order at exit. */
int mtp_setting_promise(const char *path, const char *undo);
/* Undoes one successful change. 0 or negative errno. */
int mtp_setting_restore(const char *path);
/* Undoes all that this process changed, for its exit. Safe in a signal handler.
 * Returns the path of one that could not be put back, or NULL. */
const char *mtp_settings_restore_all(void);

#endif
