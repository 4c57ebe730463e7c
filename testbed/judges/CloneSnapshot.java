import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

/** Clones the snapshot named, and prints every version of every cell before and after a major compaction. */
public class CloneSnapshot {
  public static void main(String[] arguments) throws Exception {
    TableName clone = TableName.valueOf(arguments[0] + "_clone");
    try (Connection connection = ConnectionFactory.createConnection(); Admin admin = connection.getAdmin()) {
      admin.cloneSnapshot(arguments[0], clone);
      print(connection, clone);
      admin.majorCompact(clone);
      ServerName server = admin.getRegionServers().iterator().next();
      while (admin.getRegionMetrics(server, clone).stream().anyMatch(r -> r.getStoreFileCount() > r.getStoreCount())) {
        Thread.sleep(200);
      }
      print(connection, clone);
      admin.disableTable(clone);
      admin.deleteTable(clone);
      admin.deleteSnapshot(arguments[0]);
    }
  }

  static void print(Connection connection, TableName name) throws Exception {
    try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(new Scan().readAllVersions())) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          System.out.printf("%s/%s:%s/%d/Put=%s%n", Bytes.toStringBinary(row.getRow()),
              Bytes.toString(CellUtil.cloneFamily(cell)), Bytes.toStringBinary(CellUtil.cloneQualifier(cell)),
              cell.getTimestamp(), Bytes.toStringBinary(CellUtil.cloneValue(cell)));
        }
      }
    }
  }
}
