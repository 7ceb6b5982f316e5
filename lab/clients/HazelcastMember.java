import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.cp.CPGroup;
import com.hazelcast.cp.CPMember;
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * A Hazelcast member, with a port through which the lab does an operator's work, so
 * that REST can stay off. It names few types, since they moved between 3.12 and 4.
 */
final class HazelcastMember {
    private static HazelcastInstance member;
    private static HttpServer server;

    private HazelcastMember() {}

    public static void main(String[] args) throws Exception {
        member = Hazelcast.newHazelcastInstance();
        server = HttpServer.create(new InetSocketAddress(7000), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        serve("/state", () -> String.format("{\"size\": %d, \"oldest\": %b, \"safe\": %b}",
            member.getCluster().getMembers().size(),
            member.getCluster().getMembers().iterator().next().localMember(),
            member.getPartitionService().isClusterSafe()));
        serve("/mend-cp", HazelcastMember::mendCP);
        serve("/reset-cp", HazelcastMember::resetCP);
        server.start();
    }

    private static void serve(String path, Callable<String> answer) {
        server.createContext(path, exchange -> {
            int status = 200;
            String body;
            try {
                body = answer.call();
            } catch (Exception e) {
                status = 500;
                body = e.toString();
            }
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(body.getBytes());
            exchange.close();
        });
    }

    /** Has a restarted member take its old place in CP. It is true once every group has three again. */
    private static String mendCP() throws Exception {
        var service = member.getCPSubsystem().getCPSubsystemManagementService();
        if (!service.isDiscoveryCompleted()) {
            return "false";
        }
        if (service.getLocalCPMember() == null) {
            Collection<CPMember> voters = await(service.getCPMembers());
            for (var voter : voters) {
                if (voter.getAddress().equals(member.getCluster().getLocalMember().getAddress())) {
                    await(service.removeCPMember(voter.getUuid()));
                }
            }
            await(service.promoteToCPMember());
        }
        Collection<?> ids = await(service.getCPGroupIds());
        for (var id : ids) {
            // The text is CPGroupId{name='default', ...}, and the getter's name differs between releases.
            CPGroup group = await(service.getCPGroup(id.toString().split("'")[1]));
            if (group.members().size() < 3) {
                return "false";
            }
        }
        return "true";
    }

    /** Starts the CP Subsystem afresh, which is the only way back from a lost majority. */
    private static String resetCP() throws Exception {
        var service = member.getCPSubsystem().getCPSubsystemManagementService();
        for (var method : com.hazelcast.cp.CPSubsystemManagementService.class.getMethods()) {
            if (method.getName().equals("reset") || method.getName().equals("restart")) {
                await(method.invoke(service));
            }
        }
        return "true";
    }

    @SuppressWarnings("unchecked")
    private static <T> T await(Object future) throws Exception {
        return ((Future<T>) future).get(4, TimeUnit.SECONDS);
    }
}
