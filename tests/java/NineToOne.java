import java.io.IOException;

/**
 * Reads two arrays for nine parts of its CPU time to one, with collections in between.
 * Arguments: megabytes in each array, rounds, and "wait" to go on until the input ends.
 */
public class NineToOne {
    static final long TURN_NS = 10_000_000;
    static final java.lang.management.ThreadMXBean CLOCK = java.lang.management.ManagementFactory.getThreadMXBean();

    static long[] hot, cold;
    static Object[] ballast = new Object[64];
    static long total;
    static volatile boolean inputEnded;

    static long[] makeHot(int length) {
        return new long[length];
    }

    static int[] makeBallast() {
        return new int[1 << 15];
    }

    static long[] makeCold(int length) {
        return new long[length];
    }

    static long read(long[] array, int start) {
        long sum = 0;
        int mask = array.length - 1;
        for (int i = start; i < start + 100_000; i++) {
            sum += array[i * 40_503 & mask];
        }
        return sum;
    }

    // By time, since a neighbour's use of the shared cache can make one array cheaper than the other.
    static void readFor(long[] array, long nanoseconds) {
        long end = CLOCK.getCurrentThreadCpuTime() + nanoseconds;
        for (int start = 0; CLOCK.getCurrentThreadCpuTime() < end; start = (start + 100_000) % array.length) {
            total += read(array, start);
        }
    }

    static void awaitEndOfInput() {
        try {
            System.in.readAllBytes();
        } catch (IOException error) {
            error.printStackTrace();
        }
        inputEnded = true;
    }

    public static void main(String[] arguments) {
        int length = Integer.parseInt(arguments[0]) << 17;
        int rounds = Integer.parseInt(arguments[1]);
        boolean waits = arguments.length > 2;
        for (int i = 0; i < ballast.length; i++) {
            ballast[i] = makeBallast();
        }
        hot = makeHot(length);
        cold = makeCold(length);
        if (waits) {
            readFor(hot, 9 * TURN_NS);
            new Thread(NineToOne::awaitEndOfInput).start();
            System.out.println("ready");
        }
        for (int round = 0; waits ? !inputEnded : round < rounds; round++) {
            readFor(hot, 9 * TURN_NS);
            readFor(cold, TURN_NS);
            // What dies below the arrays makes a compacting collector slide them down.
            if (round % 8 == 2) {
                for (int i = 0; i < 16; i++) {
                    ballast[(round * 2 + i) % ballast.length] = null;
                }
                System.gc();
            }
        }
        System.out.println("done");
    }
}
