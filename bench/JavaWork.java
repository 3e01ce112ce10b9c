import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Fixed amounts of work for java_overhead.py. */
public class JavaWork {
    static volatile Object sink;

    static long sum(long[] array) {
        long sum = 0;
        for (int i = 0; i < array.length; i++) {
            sum += array[i * 40_503 & array.length - 1];
        }
        return sum;
    }

    static Object index() {
        Map<String, List<Integer>> index = new HashMap<>();
        for (int i = 0; i < 200_000; i++) {
            index.computeIfAbsent("key" + i % 20_000, key -> new ArrayList<>()).add(i);
        }
        return index;
    }

    static void repeat(int times, Runnable work) {
        for (int i = 0; i < times; i++) {
            work.run();
        }
    }

    public static void main(String[] arguments) {
        if (arguments[0].equals("array")) {
            long[] array = new long[1 << 23];
            repeat(10, () -> sink = sum(array));
        } else if (arguments[0].equals("maps")) {
            repeat(40, () -> sink = index());
        } else {
            repeat(40_000_000, () -> sink = new byte[48]);
        }
    }
}
