import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.admin.ZooKeeperAdmin;
import org.slf4j.LoggerFactory;

/** "work SERVER..." writes every second. "add SERVER LINE" and "remove SERVER ID" change the ensemble. */
final class ZooKeeperClient {
    private static final int SESSION_MILLIS = 10_000;

    private final String server;
    private ZooKeeper session;

    private ZooKeeperClient(String server) {
        this.server = server;
    }

    public static void main(String[] args) throws Exception {
        ((Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME)).setLevel(Level.OFF);
        if (args[0].equals("work")) {
            work(Arrays.stream(args).skip(1).map(ZooKeeperClient::new).toList());
            return;
        }
        try (ZooKeeperAdmin admin = new ZooKeeperAdmin(args[1], SESSION_MILLIS, event -> {})) {
            boolean add = args[0].equals("add");
            admin.reconfigure(add ? args[2] : null, add ? null : args[2], null, -1, null);
        }
    }

    /** A second is served if a write through any server succeeds. */
    private static void work(List<ZooKeeperClient> clients) {
        Probe.everySecond("whole", () -> {
            CompletableFuture<Void> written = new CompletableFuture<>();
            for (ZooKeeperClient client : clients) {
                client.session().setData("/", new byte[] {1}, -1, (code, path, context, stat) -> {
                    if (code == 0) {
                        written.complete(null);
                    }
                }, null);
            }
            written.get();
        });
    }

    /** Replaces a lost session at once. The library would wait up to two seconds, which is not the servers' outage. */
    private synchronized ZooKeeper session() throws IOException {
        if (session == null || !session.getState().isConnected()) {
            ZooKeeper lost = session;
            session = new ZooKeeper(server, SESSION_MILLIS, event -> {});
            if (lost != null) {
                new Thread(() -> close(lost)).start();
            }
        }
        return session;
    }

    private static void close(ZooKeeper lost) {
        try {
            lost.close();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
