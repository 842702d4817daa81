extern "C" int printf(const char *, ...);

struct Shape {
    virtual int sides() const { return 0; }
    virtual ~Shape() { printf("gone\n"); }
};

template <int count> struct Polygon : Shape {
    int sides() const override {
        static int asked = printf("first\n");
        throw count + asked;
    }
};

int main() {
    try {
        Polygon<3> triangle;
        const Shape &shape = triangle;
        return shape.sides();
    } catch (int number) {
        printf("caught %d\n", number);
    }
}
