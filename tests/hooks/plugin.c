/* Built stripped, and so that its own call goes through no table. */
#include "spend.h"

__attribute__((noinline)) void plugin_step(void)
{
    spend(2);
}

void plugin_run(void)
{
    plugin_step();
    spend(1);
    plugin_step();
}
