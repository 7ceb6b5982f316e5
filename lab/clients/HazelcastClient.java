import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.core.HazelcastInstance;
import java.util.ArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;

/** Writes to a map, and to a counter in each CP group that its arguments name. */
final class HazelcastClient {
    /** Enough keys for every member to own some. */
    private static final int KEYS = 40;

    private HazelcastClient() {}

    public static void main(String[] groups) {
        ClientConfig config = new ClientConfig();
        config.getNetworkConfig().addAddress("n1", "n2", "n3");
        HazelcastInstance client = com.hazelcast.client.HazelcastClient.newHazelcastClient(config);
        var map = client.getMap("orders");
        Probe.everySecond("store", () -> {
            var writes = new ArrayList<Future<?>>();
            for (int key = 0; key < KEYS; key++) {
                writes.add((Future<?>) map.setAsync(key, key));
            }
            for (var write : writes) {
                write.get();
            }
        });
        for (String group : groups) {
            probeGroup(client, group);
        }
    }

    /**
     * The client sends each call through the next member, so a member that hangs fails
     * some calls to a group that works. A group serves if a call through any member does.
     */
    private static void probeGroup(HazelcastInstance client, String group) {
        var counter = new AtomicReference<>(client.getCPSubsystem().getAtomicLong("counter@" + group));
        Probe.everySecond("group:" + group, () -> {
            var calls = new ArrayList<Future<?>>();
            synchronized (client) {
                for (int i = 0; i < client.getCluster().getMembers().size(); i++) {
                    calls.add((Future<?>) counter.get().incrementAndGetAsync());
                }
            }
            while (!calls.isEmpty()) {
                Thread.sleep(20);
                for (var call : calls.stream().filter(Future::isDone).toList()) {
                    try {
                        call.get();
                        return;
                    } catch (java.util.concurrent.ExecutionException e) {
                        calls.remove(call);
                    }
                }
            }
            // After a reset the group has a new identity.
            counter.set(client.getCPSubsystem().getAtomicLong("counter@" + group));
            counter.get().incrementAndGet();
        });
    }
}
