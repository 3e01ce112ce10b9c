import java.util.ArrayList;
import java.util.List;

/** What could crash or wedge an agent: threads that come and go, constant collections, child processes,
 * a full heap, more live objects than it follows, and an exit in the middle of it all. */
public class Rough {
    static volatile Object sink;

    static void churn(int count) {
        for (int i = 0; i < count; i++) {
            sink = new byte[i % 4000];
        }
    }

    static void fillHeap() {
        List<Object> kept = new ArrayList<>();
        try {
            while (true) {
                kept.add(new byte[kept.size() < 20_000 ? 1000 : 1 << 20]);
            }
        } catch (OutOfMemoryError expected) {
            kept.clear();
        }
    }

    public static void main(String[] arguments) throws Exception {
        fillHeap();
        for (int wave = 0; wave < 4; wave++) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 8; i++) {
                threads.add(new Thread(() -> churn(1000)));
            }
            threads.forEach(Thread::start);
            System.gc();
            new ProcessBuilder("true").start().waitFor();
            for (Thread thread : threads) {
                thread.join();
            }
        }
        new Thread(() -> churn(Integer.MAX_VALUE)).start();
        System.exit(7);
    }
}
