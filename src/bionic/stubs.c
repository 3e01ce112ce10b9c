/* Stands in for one of Android's libraries at link time: the one that -DSTUB_c, -DSTUB_dl or -DSTUB_m names.
 */
#if defined(STUB_c)
#define LIBC(definition) definition
#else
#define LIBC(definition)
#endif
#if defined(STUB_dl)
#define LIBDL(definition) definition
#else
#define LIBDL(definition)
#endif
#if defined(STUB_m)
#define LIBM(definition) definition
#else
#define LIBM(definition)
#endif

#define EXPORT __attribute__((visibility("default")))
#define FUNCTION(library, type, name, ...) library(EXPORT void name(void){})
#define VARIABLE(library, type, name) library(EXPORT void *(name);)
#include "symbols.def"
