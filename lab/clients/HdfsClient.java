import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/** Each second, changes the namespace and reads a file that has blocks on every pair of DataNodes. */
final class HdfsClient {
    private static final int BLOCK = 512;
    private static final int BLOCKS = 24;

    public static void main(String[] args) throws Exception {
        Configuration conf = new HdfsConfiguration();
        Path file = new Path("/blocks");
        try (FileSystem patient = FileSystem.newInstance(conf);
                OutputStream out = patient.create(file, true, BLOCK, (short) 2, BLOCK)) {
            out.write(new byte[BLOCK * BLOCKS]);
        }
        // An attempt has a second, in which it must be able to try the other replica or NameNode.
        conf.setInt("dfs.client.socket-timeout", 400);
        conf.setInt("ipc.client.connect.timeout", 400);
        conf.setInt("ipc.client.rpc-timeout.ms", 700);
        conf.setInt("dfs.client.failover.sleep.base.millis", 50);
        conf.setInt("dfs.client.failover.sleep.max.millis", 200);
        FileSystem fs = FileSystem.newInstance(conf);
        Probe.everySecond("whole", () -> {
            fs.setTimes(file, System.currentTimeMillis(), -1);
            try (InputStream in = fs.open(file)) {
                if (in.readAllBytes().length != BLOCK * BLOCKS) {
                    throw new IllegalStateException("the file is short");
                }
            }
        });
    }
}
