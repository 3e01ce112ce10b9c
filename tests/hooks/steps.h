/* A program whose arguments name the functions that it runs. */
#ifndef STEPS_H
#define STEPS_H

#include <string.h>

struct step {
    const char *name;
    void (*run)(void);
};

#define STEP(function) ((struct step){#function, function})

/* The last step has no name. */
static inline void take_steps(const struct step *steps, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        for (const struct step *step = steps; step->name; step++)
            if (!strcmp(argv[i], step->name))
                step->run();
}

#endif
