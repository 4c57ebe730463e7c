import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.io.hfile.*;
import org.apache.hadoop.hbase.mapreduce.LoadIncrementalHFiles;
import org.apache.hadoop.hbase.util.*;

/**
 * Puts tables through a random history, takes snapshots, and prints what HBase's own scans give at each.
 *
 * <p>Arguments: PREFIX SEED CODEC... There is a family for each codec and encoding. The output is tab-separated:
 * snapshot, scan ("all" or "newest" versions, or a time range "FROM-TO"), cell. It runs on HBase 1 and 2.
 */
@SuppressWarnings("deprecation")
public class History {
  static final String[] ENCODINGS = {"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"};
  static final String[] QUALIFIERS = {"", "a", "a\0", "b"};
  static final int FAMILIES_PER_TABLE = 12, ROWS = 40, DAY_SECONDS = 86_400;
  static final long RECENT = System.currentTimeMillis() - 3_600_000, EXPIRED = RECENT - 10_000L * DAY_SECONDS;

  final Connection connection;
  final Admin admin;
  final Random random;
  final List<byte[]> families = new ArrayList<>();
  final StringBuilder output = new StringBuilder();

  History(Connection connection, long seed) throws Exception {
    this.connection = connection;
    admin = connection.getAdmin();
    random = new Random(seed);
  }

  public static void main(String[] arguments) throws Exception {
    List<String> kinds = new ArrayList<>();
    for (String encoding : ENCODINGS) {
      for (int codec = 2; codec < arguments.length; codec++) kinds.add(arguments[codec] + "-" + encoding);
    }
    ExecutorService pool = Executors.newCachedThreadPool();
    try (Connection connection = ConnectionFactory.createConnection(); Admin admin = connection.getAdmin()) {
      admin.createNamespace(NamespaceDescriptor.create(arguments[0]).build());
      List<Future<String>> outputs = new ArrayList<>();
      for (int first = 0; first < kinds.size(); first += FAMILIES_PER_TABLE) {
        History history = new History(connection, Long.parseLong(arguments[1]) + first);
        List<String> own = kinds.subList(first, Math.min(kinds.size(), first + FAMILIES_PER_TABLE));
        String name = arguments[0] + ".t-" + first;
        boolean odd = outputs.size() % 2 == 1;
        outputs.add(pool.submit(() -> history.run(TableName.valueOf(odd ? "default" : arguments[0], name), own, odd)));
      }
      for (Future<String> output : outputs) System.out.print(output.get());
    } finally {
      pool.shutdownNow();
    }
  }

  String run(TableName table, List<String> kinds, boolean dropAtEnd) throws Exception {
    HTableDescriptor schema = new HTableDescriptor(table);
    for (String kind : kinds) schema.addFamily(family(kind));
    if (!VersionInfo.getVersion().startsWith("1.")) {
      schema.addFamily(family("NONE-NONE-mob").setValue("IS_MOB", "true").setValue("MOB_THRESHOLD", "10"));
    }
    families.addAll(schema.getFamiliesKeys());
    // The last region stays empty.
    admin.createTable(schema, new byte[][] {row(10), row(20), row(30), row(ROWS)});
    change(table);
    bulkLoad(table);
    change(table);
    admin.majorCompact(table);
    change(table);

    // From here on the files stay as they are, so that a scan sees what the snapshot before it holds.
    while (!String.valueOf(admin.getCompactionState(table)).equals("NONE")) Thread.sleep(200);
    schema.setCompactionEnabled(false);
    admin.disableTable(table);
    admin.modifyTable(table, schema);
    admin.enableTable(table);
    bulkLoad(table);
    change(table);
    await(table, 6, () -> admin.split(table, row(5)));
    await(table, 5, () -> admin.mergeRegions(regionAt(table, 20), regionAt(table, 30), false));
    change(table);
    String snapshot = judge(table);

    TableName clone = TableName.valueOf(table + "-clone");
    admin.cloneSnapshot(snapshot, clone);
    change(clone);
    await(clone, 6, () -> admin.split(clone, row(15)));
    bulkLoad(clone);
    judge(clone);
    if (dropAtEnd) {
      for (TableName doomed : List.of(table, clone)) {
        admin.disableTable(doomed);
        admin.deleteTable(doomed);
      }
    }
    return output.toString();
  }

  HColumnDescriptor family(String kind) {
    int versions = pick(1, 2, 3, 100);
    HColumnDescriptor family = new HColumnDescriptor(kind).setMaxVersions(versions).setBlocksize(pick(1024, 65_536));
    family.setValue("COMPRESSION", kind.split("-")[0]).setValue("DATA_BLOCK_ENCODING", kind.split("-")[1]);
    family.setValue("BLOOMFILTER", pick("NONE", "ROW", "ROWCOL"));
    family.setValue("KEEP_DELETED_CELLS", pick("FALSE", "FALSE", "TRUE", "TTL"));
    // HBase's cleaner removes the MOB files of a family with a TTL at a time of its own choosing.
    if (random.nextBoolean() && !kind.endsWith("mob")) {
      family.setTimeToLive(DAY_SECONDS).setMinVersions(random.nextInt(Math.min(versions, 3)));
    }
    return family;
  }

  /** Puts and deletes of every kind, on so few keys and times that they collide, and then a flush. */
  void change(TableName name) throws Exception {
    List<Row> changes = new ArrayList<>();
    for (int count = 0; count < 150 * families.size(); count++) {
      byte[] row = row(random.nextInt(ROWS)), family = families.get(random.nextInt(families.size()));
      byte[] qualifier = Bytes.toBytes(pick(QUALIFIERS));
      changes.add(switch (random.nextInt(40)) {
        case 0, 1 -> new Delete(row).addColumn(family, qualifier, time());
        case 2 -> new Delete(row).addColumns(family, qualifier, time());
        case 3 -> new Delete(row).addFamilyVersion(family, time());
        case 4 -> new Delete(row).addFamily(family, time());
        case 5 -> new Put(row).addColumn(family, qualifier, time(), value()).setTTL(pick(1_000, 1_000 * DAY_SECONDS));
        default -> new Put(row).addColumn(family, qualifier, time(), value());
      });
    }
    try (Table table = connection.getTable(name)) {
      table.batch(changes, new Object[changes.size()]);
    }
    admin.flush(name);
  }

  void bulkLoad(TableName name) throws Exception {
    var conf = connection.getConfiguration();
    Path dir = new Path(conf.get("hbase.fs.tmp.dir"), UUID.randomUUID().toString());
    var files = dir.getFileSystem(conf);
    for (byte[] family : families) {
      var factory = HFile.getWriterFactoryNoCache(conf).withFileContext(new HFileContextBuilder().build());
      try (HFile.Writer writer = factory.withPath(files, new Path(dir, Bytes.toString(family) + "/cells")).create()) {
        int first = 10 * random.nextInt(ROWS / 10);
        for (int row = first; row < first + 10; row++) {
          for (String qualifier : QUALIFIERS) {
            writer.append(new KeyValue(row(row), family, Bytes.toBytes(qualifier), time(), value()));
          }
        }
      }
    }
    try (Table table = connection.getTable(name); RegionLocator regions = connection.getRegionLocator(name)) {
      new LoadIncrementalHFiles(conf).doBulkLoad(dir, admin, table, regions);
    }
    files.delete(dir, true);
  }

  String judge(TableName name) throws Exception {
    String snapshot = name.getQualifierAsString();
    admin.snapshot(snapshot, name);
    long from = EXPIRED + 2, to = RECENT + 3;
    Map<String, Scan> scans = Map.of("all", new Scan().setMaxVersions(), "newest", new Scan(),
        from + "-" + to, new Scan().setMaxVersions(2).setTimeRange(from, to));
    for (var scan : scans.entrySet()) {
      try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(scan.getValue())) {
        for (Result row : rows) {
          for (Cell cell : row.rawCells()) {
            output.append(String.format("%s\t%s\t%s/%s:%s/%d/Put=%s%n", snapshot, scan.getKey(),
                Bytes.toStringBinary(row.getRow()), Bytes.toString(CellUtil.cloneFamily(cell)),
                Bytes.toStringBinary(CellUtil.cloneQualifier(cell)), cell.getTimestamp(),
                Bytes.toString(CellUtil.cloneValue(cell))));
          }
        }
      }
    }
    return snapshot;
  }

  interface Request {
    void send() throws Exception;
  }

  /** Sends a request that HBase carries out later, and waits until the table has so many regions. */
  void await(TableName name, int regions, Request request) throws Exception {
    request.send();
    try (RegionLocator locator = connection.getRegionLocator(name); Table table = connection.getTable(name)) {
      for (int waits = 0; locator.getAllRegionLocations().size() != regions; waits++) {
        if (waits == 600) throw new AssertionError(name + " never had " + regions + " regions");
        Thread.sleep(200);
      }
      // A region is listed before it is open.
      for (int row = 0; row < ROWS; row += 5) table.get(new Get(row(row)));
    }
  }

  byte[] regionAt(TableName name, int row) throws Exception {
    try (RegionLocator locator = connection.getRegionLocator(name)) {
      return locator.getRegionLocation(row(row), true).getRegionInfo().getEncodedNameAsBytes();
    }
  }

  static byte[] row(int number) {
    return new byte[] {'r', (byte) (number * 6)};
  }

  long time() {
    return pick(EXPIRED, RECENT, RECENT) + random.nextInt(6);
  }

  byte[] value() {
    return Bytes.toBytes(String.format("%05d", random.nextInt(100_000)).repeat(pick(0, 1, 1, 1, 1, 1, 3, 3, 3, 200)));
  }

  @SafeVarargs
  final <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
