/* Finds the function that a hook stands in front of. */
#ifndef MTP_AGENTS_NATIVE_NEXT_H
#define MTP_AGENTS_NATIVE_NEXT_H

#define HOOK __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* In the libraries that every other can see. NULL if none has it. Neither changes errno. */
void *next_global(const char *name);
/* Also among those of the library that holds `caller`, which dlopen may have kept out of sight. */
void *next_for_caller(const char *name, const void *caller);

#endif
