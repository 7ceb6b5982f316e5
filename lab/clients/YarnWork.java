import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Each second, has an application accepted and stored, and then ends it. */
final class YarnWork {
    public static void main(String[] args) {
        YarnConfiguration conf = new YarnConfiguration();
        // An attempt has a second, in which it must be able to try the other ResourceManager.
        conf.setInt("ipc.client.connect.timeout", 400);
        conf.setInt("ipc.client.rpc-timeout.ms", 700);
        conf.setInt("yarn.client.failover-sleep-base-ms", 50);
        conf.setInt("yarn.client.failover-sleep-max-ms", 200);
        conf.setInt("yarn.client.application-client-protocol.poll-interval-ms", 50);
        YarnClient client = YarnClient.createYarnClient();
        client.init(conf);
        client.start();
        Probe.everySecond("whole", () -> {
            ApplicationSubmissionContext application = client.createApplication().getApplicationSubmissionContext();
            application.setUnmanagedAM(true);
            application.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(), Map.of(), null, Map.of()));
            client.killApplication(client.submitApplication(application));
        });
    }
}
