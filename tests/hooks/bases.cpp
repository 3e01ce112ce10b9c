// A call through the second base goes to a thunk, into which the compiler may copy the method.
struct Named {
    virtual ~Named() = default;
};

struct Drawable {
    virtual void draw() = 0;
};

struct Sprite : Named, Drawable {
    void draw() override;
    int draws = 0;
};

void Sprite::draw()
{
    draws++;
}

int main()
{
    Sprite sprite;
    Drawable *volatile drawable = &sprite;
    for (int i = 0; i < 3; i++)
        drawable->draw();
}
