import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** Tells the lab, second by second, whether a client is served. */
final class Probe {
    /** One piece of a client's work, which throws if it fails. */
    interface Attempt {
        void run() throws Exception;
    }

    private static final AtomicInteger PROBES = new AtomicInteger();
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();

    private Probe() {}

    /** Starts an attempt in the middle of every second, and interrupts it after a second. */
    static void everySecond(String subject, Attempt attempt) {
        String prefix = "probe " + PROBES.incrementAndGet() + " " + subject + " ";
        System.out.println(prefix + "0 starting");
        long untilMiddle = 1000 - (System.currentTimeMillis() + 500) % 1000;
        Executors.newSingleThreadScheduledExecutor().scheduleAtFixedRate(() -> {
            long second = System.currentTimeMillis() / 1000;
            THREADS.execute(() -> System.out.println(prefix + second + " " + outcome(attempt)));
        }, untilMiddle, 1000, TimeUnit.MILLISECONDS);
    }

    private static String outcome(Attempt attempt) {
        Future<?> result = THREADS.submit(() -> {
            attempt.run();
            return null;
        });
        try {
            result.get(1, TimeUnit.SECONDS);
            return "ok";
        } catch (TimeoutException e) {
            result.cancel(true);
            return "no answer";
        } catch (Exception e) {
            return String.valueOf(e.getCause()).lines().findFirst().orElse("failed");
        }
    }
}
