import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import org.opensearch.common.logging.LogConfigurator;
import org.opensearch.common.settings.Settings;
import org.opensearch.node.InternalSettingsPreparer;
import org.opensearch.node.Node;

/**
 * Runs an OpenSearch node whose home is the argument. Its own launcher insists on a
 * machine that is sized for production as soon as a node leaves loopback.
 */
public final class OpenSearchNode {
    public static void main(String[] args) throws Exception {
        LogConfigurator.registerErrorListener();
        var environment = InternalSettingsPreparer.prepareEnvironment(
                Settings.builder().put("path.home", args[0]).build(), Map.of(), Path.of(args[0], "config"), () -> "node");
        LogConfigurator.configure(environment);
        Node node = new Node(environment);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                node.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }));
        node.start();
        Thread.currentThread().join();
    }
}
