import java.io.File;
import java.nio.file.Files;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.io.hfile.*;
import org.apache.hadoop.hbase.regionserver.*;
import org.apache.hadoop.hbase.util.*;

/**
 * HBase's reader and writer of store files. Each NAME.cells in DIR lists cells of the family "fam", one a line:
 * row, qualifier, timestamp, type, value, tags and sequence id, with bytes in hex.
 *
 * <p>"read DIR" fails unless the file NAME holds those cells, forwards, backwards and by index and bloom filter. It
 * prints the name, the bloom type, the index levels, and how many of 1,000 absent rows the filter let through.
 *
 * <p>"write DIR" writes the file NAME, which is CODEC-ENCODING-BLOOM-HASH-CHECKSUM-TAGS-SEQUENCE_IDS-BLOCK_SIZE.
 */
public class HFiles {
  static final byte[] FAMILY = Bytes.toBytes("fam");

  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    FileSystem fs = FileSystem.getLocal(conf).getRaw();
    for (File list : new File(args[1]).listFiles((dir, name) -> name.endsWith(".cells"))) {
      Path path = new Path("file://" + list.getPath().replace(".cells", ""));
      List<KeyValue> cells = Files.readAllLines(list.toPath()).stream().map(HFiles::parse).toList();
      try {
        if (args[0].equals("read")) read(conf, fs, path, cells);
        else write(new Configuration(conf), fs, path, cells);
      } catch (Throwable failure) {
        throw new AssertionError(path.getName(), failure);
      }
    }
  }

  static KeyValue parse(String line) {
    String[] field = line.split(" ");
    HexFormat hex = HexFormat.of();
    KeyValue cell = new KeyValue(hex.parseHex(field[0]), FAMILY, hex.parseHex(field[1]), Long.parseLong(field[2]),
        KeyValue.Type.codeToType(Byte.parseByte(field[3])), hex.parseHex(field[4]), hex.parseHex(field[5]));
    cell.setSequenceId(Long.parseLong(field[6]));
    return cell;
  }

  static void read(Configuration conf, FileSystem fs, Path path, List<KeyValue> cells) throws Exception {
    HStoreFile file = new HStoreFile(new StoreFileInfo(conf, fs, path, true), BloomType.ROW, CacheConfig.DISABLED,
        new BloomFilterMetrics());
    file.initReader();
    StoreFileReader reader = file.getReader();
    require(file.isBulkLoadResult() && reader.getEntries() == cells.size(), "file info");
    require(CellUtil.equals(reader.getFirstKey().get(), cells.get(0)), "first key");
    require(CellUtil.equals(reader.getLastKey().get(), cells.get(cells.size() - 1)), "last key");
    CellComparator order = reader.getComparator();
    Cell middle = reader.midKey().get();
    long below = cells.stream().filter(cell -> order.compare(cell, middle) < 0).count();
    require(below > cells.size() / 8 && below < cells.size() * 7 / 8, "middle key");

    HFileScanner scanner = reader.getScanner(false, true);
    for (int i = 0; i < cells.size(); i++) {
      require(i == 0 ? scanner.seekTo() : scanner.next(), "early end");
      requireSame(scanner.getCell(), cells.get(i));
    }
    require(!scanner.next(), "late end");

    for (int i = 0; i < cells.size(); i++) {
      KeyValue cell = cells.get(i);
      require(mayHold(reader, CellUtil.cloneRow(cell), CellUtil.cloneQualifier(cell)), "bloom filter at " + cell);
      if (i % 20 != 1) continue;
      // A sequence id would sort the key before an equal one in the root index.
      Cell key = new KeyValue.KeyOnlyKeyValue(cell.getKey());
      require(scanner.seekTo(key) == 0, "seek to " + cell);
      requireSame(scanner.getCell(), cell);
      // HBase gets this wrong in ROW_INDEX_V1 files that it has written itself.
      if (reader.getHFileReader().getDataBlockEncoding() == DataBlockEncoding.ROW_INDEX_V1) continue;
      require(scanner.seekBefore(key), "seek before " + cell);
      requireSame(scanner.getCell(), cells.get(i - 1));
    }
    int passed = 0;
    for (int i = 0; i < 1000; i++) {
      if (mayHold(reader, Bytes.toBytes(String.format("%03d", i)), FAMILY)) passed++;
    }
    int levels = reader.getHFileReader().getTrailer().getNumDataIndexLevels();
    System.out.println(path.getName() + " " + reader.getBloomFilterType() + " " + levels + " " + passed);
    file.closeStoreFile(true);
  }

  /** Asks as a Get does. The public way in needs a whole store. */
  static boolean mayHold(StoreFileReader reader, byte[] row, byte[] qualifier) throws Exception {
    var method = StoreFileReader.class.getDeclaredMethod("passesBloomFilter", Scan.class, SortedSet.class);
    method.setAccessible(true);
    Scan scan = new Scan(new Get(row).addColumn(FAMILY, qualifier));
    return (boolean) method.invoke(reader, scan, scan.getFamilyMap().get(FAMILY));
  }

  static void requireSame(Cell found, KeyValue cell) {
    require(CellUtil.equals(found, cell) && CellUtil.matchingValue(found, cell) && CellUtil.matchingTags(found, cell)
        && found.getSequenceId() == cell.getSequenceId(), found + " for " + cell);
  }

  static void require(boolean holds, String what) {
    if (!holds) throw new AssertionError(what);
  }

  static void write(Configuration conf, FileSystem fs, Path path, List<KeyValue> cells) throws Exception {
    String[] form = path.getName().split("-");
    conf.set("hbase.hash.type", form[3]);
    conf.setInt("hfile.index.block.max.size", 400);
    conf.setInt("io.storefile.bloom.block.size", 128);
    conf.setInt(BloomFilterUtil.PREFIX_LENGTH_KEY, 3);
    HFileContext context = new HFileContextBuilder().withCompression(Compression.Algorithm.valueOf(form[0]))
        .withDataBlockEncoding(DataBlockEncoding.valueOf(form[1])).withChecksumType(ChecksumType.valueOf(form[4]))
        .withIncludesTags(!form[5].equals("none")).withCompressTags(form[5].equals("compressed"))
        .withIncludesMvcc(Boolean.parseBoolean(form[6])).withBlockSize(Integer.parseInt(form[7])).build();
    StoreFileWriter out = new StoreFileWriter.Builder(conf, CacheConfig.DISABLED, fs).withFilePath(path)
        .withBloomType(BloomType.valueOf(form[2])).withMaxKeyCount(cells.size()).withFileContext(context).build();
    for (KeyValue cell : cells) out.append(cell);
    out.appendMetadata(1, false);
    out.close();
  }
}
