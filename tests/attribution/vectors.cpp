// Two vectors that one function makes for two callers, and an exception that passes through the unwinder.
#include <numeric>
#include <stdexcept>
#include <vector>

namespace physics
{
__attribute__((noinline)) std::vector<long> make(std::size_t count)
{
    return std::vector<long>(count, 1); // made
}

__attribute__((noinline)) long total(const std::vector<long> &values)
{
    return std::accumulate(values.begin(), values.end(), 0L); // read
}
} // namespace physics

int main()
{
    auto first = physics::make(2000000);  // first
    auto second = physics::make(1000000); // second
    long sum = 0;
    for (int i = 0; i < 100; i++) {
        first[i] = second[i] = i;
        sum += physics::total(first) + physics::total(second);
    }
    try {
        return static_cast<int>(first.at(sum));
    } catch (const std::out_of_range &) {
        return 0;
    }
}
