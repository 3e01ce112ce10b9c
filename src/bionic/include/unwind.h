/* libc.so has an unwinder from Android 11. Before that, a stack is only its first frame. */
#ifndef MTP_BIONIC_UNWIND_H
#define MTP_BIONIC_UNWIND_H

#include_next <unwind.h>

#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_VRS_Get
#define _Unwind_Backtrace(visit, user)                                                                       \
    (_Unwind_Backtrace && _Unwind_VRS_Get ? _Unwind_Backtrace(visit, user) : _URC_END_OF_STACK)

#endif
