/** Allocates 1,024 MB in small arrays and 256 MB in larger ones, and keeps none. */
public class Churn {
    static volatile Object sink;

    static void makeSmall() {
        sink = new byte[1024 - 16];
    }

    static void makeLarger() {
        sink = new String[(256_000 - 16) / 4];
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1_000_000; i++) {
            makeSmall();
            if (i % 1000 == 0) {
                makeLarger();
            }
        }
    }
}
