import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/** Each second, writes and reads a row in every region. It also does an operator's chores. */
final class HBaseClient {
    private static final TableName TABLE = TableName.valueOf("lab");
    private static final byte[] FAMILY = {'f'};
    private static final byte REGIONS = 6;

    public static void main(String[] args) throws Exception {
        Configuration conf = HBaseConfiguration.create();
        try (Connection connection = ConnectionFactory.createConnection(conf); Admin admin = connection.getAdmin()) {
            switch (args[0]) {
                case "work" -> create(admin);
                case "spread" -> spread(connection, admin);
                case "drain" -> admin.decommissionRegionServers(on(args[1], admin.getRegionServers()), true);
                case "forget" -> forget(admin, args[1]);
                default -> throw new IllegalArgumentException(args[0]);
            }
        }
        if (args[0].equals("work")) {
            work(conf);
        }
    }

    private static void create(Admin admin) throws Exception {
        byte[][] splits = new byte[REGIONS - 1][];
        for (byte i = 1; i < REGIONS; i++) {
            splits[i - 1] = new byte[] {i};
        }
        admin.createTable(TableDescriptorBuilder.newBuilder(TABLE).setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY)).build(), splits);
    }

    private static void work(Configuration conf) throws Exception {
        // An attempt has a second, in which it must be able to follow a region that has moved.
        conf.setInt("hbase.client.pause", 30);
        conf.setInt("hbase.rpc.timeout", 700);
        conf.setInt("hbase.client.operation.timeout", 1000);
        conf.setInt("hbase.client.meta.operation.timeout", 1000);
        conf.setInt("hbase.ipc.client.socket.timeout.connect", 400);
        conf.setInt("hbase.ipc.client.failed.servers.expiry", 200);
        Connection connection = ConnectionFactory.createConnection(conf);
        Probe.everySecond("whole", () -> {
            try (Table table = connection.getTable(TABLE)) {
                for (byte i = 0; i < REGIONS; i++) {
                    byte[] row = {i};
                    table.put(new Put(row).addColumn(FAMILY, row, row));
                    if (table.get(new Get(row)).isEmpty()) {
                        throw new IllegalStateException("a row is missing");
                    }
                }
            }
        });
    }

    private static void spread(Connection connection, Admin admin) throws Exception {
        List<ServerName> servers = new ArrayList<>(admin.getRegionServers());
        int next = 0;
        for (HRegionLocation region : connection.getRegionLocator(TABLE).getAllRegionLocations()) {
            admin.move(region.getRegion().getEncodedNameAsBytes(), servers.get(next++ % servers.size()));
            Thread.sleep(1500);
        }
    }

    private static void forget(Admin admin, String host) throws Exception {
        // The master keeps the name until it has dealt with the server's end.
        while (!on(host, admin.getRegionServers()).isEmpty() || !admin.clearDeadServers(on(host, admin.listDeadServers())).isEmpty()) {
            Thread.sleep(500);
        }
    }

    private static List<ServerName> on(String host, Collection<ServerName> servers) {
        return servers.stream().filter(server -> server.getHostname().equals(host)).toList();
    }
}
