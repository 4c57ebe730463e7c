import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;

/** LinkedList TABLE: prints how many rows there are, and how many of them some row's value names as its link. */
public class LinkedList {
  public static void main(String[] args) throws Exception {
    Set<ByteBuffer> nodes = new HashSet<>(), links = new HashSet<>();
    try (Connection hbase = ConnectionFactory.createConnection(HBaseConfiguration.create());
        ResultScanner rows = hbase.getTable(TableName.valueOf(args[0])).getScanner(new Scan())) {
      for (Result row : rows) {
        nodes.add(ByteBuffer.wrap(row.getRow()));
        links.add(ByteBuffer.wrap(row.value()));
      }
    }
    links.retainAll(nodes);
    System.out.println(nodes.size() + " " + links.size());
  }
}
