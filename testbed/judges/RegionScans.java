import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.*;

/**
 * Makes regions of the store files in DIR, and prints what HBase's snapshot scanner reads from them. DIR/script has
 * the lines "table NAME NOW", "family NAME ATTRIBUTE=VALUE ...", "file FAMILY NAME" and "scan VERSIONS FROM TO".
 */
public class RegionScans {
  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    Path root = new Path("file://" + args[0], "root");
    CommonFSUtils.setRootDir(conf, root);
    FileSystem fs = root.getFileSystem(conf);
    TableDescriptorBuilder table = null;
    RegionInfo region = null;
    StringBuilder out = new StringBuilder();
    for (String line : Files.readAllLines(java.nio.file.Path.of(args[0], "script"))) {
      String[] word = line.split(" ");
      switch (word[0]) {
        case "table" -> {
          EnvironmentEdgeManager.injectEdge(() -> Long.parseLong(word[2]));
          table = TableDescriptorBuilder.newBuilder(TableName.valueOf(word[1]));
          region = RegionInfoBuilder.newBuilder(TableName.valueOf(word[1])).build();
        }
        case "family" -> {
          var family = ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(word[1]));
          for (int i = 2; i < word.length; i++) family.setValue(word[i].split("=")[0], word[i].split("=")[1]);
          table.setColumnFamily(family.build());
        }
        case "file" -> {
          var store = java.nio.file.Path.of(FSUtils.getRegionDirFromRootDir(root, region).toUri().getPath(), word[1]);
          Files.move(java.nio.file.Path.of(args[0], word[2]), Files.createDirectories(store).resolve(word[2]));
        }
        default -> {
          out.append(region.getTable() + " " + line + "\n");
          Scan scan = new Scan().readVersions(Integer.parseInt(word[1]));
          scan.setTimeRange(Long.parseLong(word[2]), Long.parseLong(word[3]));
          try (var scanner = new ClientSideRegionScanner(conf, fs, root, table.build(), region, scan, null)) {
            for (Result row : scanner) {
              for (Cell cell : row.rawCells()) out.append(describe(cell));
            }
          }
        }
      }
    }
    System.out.print(out);
    System.exit(0);
  }

  static String describe(Cell cell) {
    return String.format("%s/%s:%s/%d/%s %s%n", Bytes.toStringBinary(CellUtil.cloneRow(cell)),
        Bytes.toString(CellUtil.cloneFamily(cell)), Bytes.toStringBinary(CellUtil.cloneQualifier(cell)),
        cell.getTimestamp(), cell.getType(), Bytes.toStringBinary(CellUtil.cloneValue(cell)));
  }
}
