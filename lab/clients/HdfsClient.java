import java.io.OutputStream;
import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;

/** Each second, changes the namespace and reads a block from every pair of DataNodes that shares one. */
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
            try (HdfsDataInputStream in = (HdfsDataInputStream) fs.open(file)) {
                Set<Set<DatanodeInfo>> pairs = new HashSet<>();
                for (LocatedBlock block : in.getAllBlocks()) {
                    if (pairs.add(Set.of(block.getLocations()))) {
                        in.readFully(block.getStartOffset(), new byte[BLOCK]);
                    }
                }
            }
        });
    }
}
