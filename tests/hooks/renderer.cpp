// C++ names and exceptions. Every other frame throws.
#include "spend.h"

#include <stdexcept>
#include <string>

#define KEPT __attribute__((noinline))

namespace game
{
template <class Pixel> struct Renderer {
    KEPT void present(const std::string &title, int frame) const
    {
        spend(1);
        if (frame % 2)
            throw std::runtime_error(title);
        spend(1);
    }
};

KEPT void load(int megabytes)
{
    spend(megabytes);
}

KEPT void load(double megabytes)
{
    spend(static_cast<int>(megabytes));
}
} // namespace game

int main(int argc, char **argv)
{
    game::load(argc);
    game::load(3.0 * argc);
    for (int frame = 0; frame < 5 * argc; frame++) {
        try {
            game::Renderer<std::string>().present(argv[0], frame);
            spend(1); // so that the handler does not come by the return address
        } catch (const std::exception &) {
            spend(4);
        }
    }
}
