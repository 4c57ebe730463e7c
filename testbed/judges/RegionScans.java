import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.*;
import java.util.concurrent.FutureTask;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.regionserver.*;
import org.apache.hadoop.hbase.util.*;

/**
 * Makes regions of the store files in DIR, and prints what HBase's region scanner reads from them. DIR/script has
 * the lines "table NAME NOW", "family NAME ATTRIBUTE=VALUE ...", "file FAMILY NAME" and "scan VERSIONS FROM TO".
 */
public class RegionScans {
  /** Hadoop would start a process for each change of permissions. */
  public static class QuickFileSystem extends RawLocalFileSystem {
    @Override public void setPermission(Path path, FsPermission permission) {}
    @Override public String getScheme() { return "file"; }
  }

  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    conf.setClassLoader(RegionScans.class.getClassLoader());
    conf.setClass("fs.file.impl", QuickFileSystem.class, FileSystem.class);
    Path root = new Path("file://" + args[0], "root");
    CommonFSUtils.setRootDir(conf, root);
    FileSystem fs = root.getFileSystem(conf);
    TableDescriptorBuilder table = null;
    RegionInfo region = null;
    HRegion open = null;
    StringBuilder out = new StringBuilder();
    for (String line : Files.readAllLines(java.nio.file.Path.of(args[0], "script"))) {
      String[] word = line.split(" ");
      switch (word[0]) {
        case "table" -> {
          EnvironmentEdgeManager.injectEdge(() -> Long.parseLong(word[2]));
          open = null;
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
          out.append("# " + region.getTable() + " " + line + "\n");
          Scan scan = new Scan().readVersions(Integer.parseInt(word[1]));
          scan.setTimeRange(Long.parseLong(word[2]), Long.parseLong(word[3]));
          if (open == null) open = HRegion.openHRegion(conf, fs, root, region, table.build(), null, null, null);
          out.append(readOrGiveUp(open.getScanner(scan.setIsolationLevel(IsolationLevel.READ_UNCOMMITTED))));
        }
      }
    }
    System.out.print(out);
    System.exit(0);
  }

  /** HBase 2.6.1 never ends some scans, also over files that it has written itself. Those print "gave up". */
  @SuppressWarnings("deprecation")
  static String readOrGiveUp(RegionScanner scanner) throws Exception {
    FutureTask<String> read = new FutureTask<>(() -> {
      List<Cell> cells = new ArrayList<>();
      for (List<Cell> row = new ArrayList<>(); ; row.clear()) {
        boolean more = scanner.next(row);
        cells.addAll(row);
        if (!more) return String.join("", cells.stream().map(RegionScans::describe).toList());
      }
    });
    Thread thread = new Thread(read);
    thread.start();
    for (; thread.isAlive(); thread.join(20)) {
      if (ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()) > 1e9) {
        thread.stop();
        return "gave up\n";
      }
    }
    return read.get();
  }

  static String describe(Cell cell) {
    return String.format("%s/%s:%s/%d/%s %s%n", Bytes.toStringBinary(CellUtil.cloneRow(cell)),
        Bytes.toString(CellUtil.cloneFamily(cell)), Bytes.toStringBinary(CellUtil.cloneQualifier(cell)),
        cell.getTimestamp(), cell.getType(), Bytes.toStringBinary(CellUtil.cloneValue(cell)));
  }
}
