// A software renderer whose every tenth frame also copies a texture: the worst frame shows it, the median
// does not.
//
//   memtraffic stat --budget 'frame:cpu.max<=64MB' -- build/examples/frame_loop
#include <memtraffic.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace
{
constexpr size_t pixels = size_t{1920} * 1080;
constexpr uint32_t frames = 20;

void draw(std::vector<uint32_t> &screen, uint32_t frame)
{
    memtraffic::Region region("draw");
    for (uint32_t &pixel : screen)
        pixel += frame;
}

void upload(const std::vector<uint32_t> &image, std::vector<uint32_t> &texture)
{
    memtraffic::Region region("upload");
    std::copy(image.begin(), image.end(), texture.begin());
}
} // namespace

int main()
{
    std::vector<uint32_t> screen(pixels, 1);
    std::vector<uint32_t> image(pixels, 2);
    std::vector<uint32_t> texture(pixels, 3);
    for (uint32_t frame = 1; frame <= frames; frame++) {
        memtraffic::Region region("frame");
        if (frame % 10 == 0)
            upload(image, texture);
        draw(screen, frame);
    }
    std::printf("%u frames (checksum %u)\n", frames, screen[pixels / 2] + texture[pixels / 2]);
}
