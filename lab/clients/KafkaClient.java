import java.io.FileReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Writes to every partition of a topic, and commits a change through the KRaft quorum.
 * Its arguments are the settings files for the brokers and for the controllers.
 */
public final class KafkaClient {
    public static void main(String[] args) throws Exception {
        System.setProperty("org.slf4j.simpleLogger.showDateTime", "true");
        System.setProperty("org.slf4j.simpleLogger.dateTimeFormat", "HH:mm:ss.SSS");
        Properties settings = impatient(args[0]);
        settings.putAll(Map.of("acks", "all", "enable.idempotence", "false", "linger.ms", "0",
                "delivery.timeout.ms", "1000", "max.block.ms", "1000"));
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        // These records make a move of their partition take some time.
        for (int sent = 0; sent < 30; ) {
            try {
                producer.send(new ProducerRecord<>("ballast", new byte[100_000])).get();
                sent++;
            } catch (Exception e) {
                System.err.println(e);
            }
        }
        Probe.everySecond("store", () -> {
            List<Future<?>> writes = new ArrayList<>();
            for (var partition : producer.partitionsFor("orders")) {
                writes.add(producer.send(new ProducerRecord<>("orders", partition.partition(), null, new byte[10])));
            }
            for (Future<?> write : writes) {
                write.get();
            }
        });

        settings = impatient(args[1]);
        settings.put("default.api.timeout.ms", "1000");
        Admin admin = Admin.create(settings);
        var topic = new ConfigResource(ConfigResource.Type.TOPIC, "ballast");
        Probe.everySecond("group:main", () -> {
            var change = new AlterConfigOp(new ConfigEntry("retention.ms", "" + System.currentTimeMillis()), AlterConfigOp.OpType.SET);
            admin.incrementalAlterConfigs(Map.of(topic, List.of(change))).all().get();
        });
    }

    /** With the default timeouts, a client would go on failing long after Kafka has recovered. */
    private static Properties impatient(String path) throws Exception {
        Properties settings = new Properties();
        try (FileReader file = new FileReader(path)) {
            settings.load(file);
        }
        settings.putAll(Map.of("request.timeout.ms", "900", "metadata.max.age.ms", "1000", "retry.backoff.max.ms", "100",
                "reconnect.backoff.max.ms", "200", "socket.connection.setup.timeout.ms", "900", "socket.connection.setup.timeout.max.ms", "900"));
        return settings;
    }
}
