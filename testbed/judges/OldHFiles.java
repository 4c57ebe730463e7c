import java.nio.file.Files;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.io.hfile.*;
import org.apache.hadoop.hbase.regionserver.*;

/**
 * On HBase 1's classes, writes the cells of DIR/all.cells (see HFiles.java) in versions 2 and 3 with each encoding.
 * Prints the names of the files, which start with the version.
 */
public class OldHFiles {
  public static void main(String[] args) throws Exception {
    List<String> lines = Files.readAllLines(java.nio.file.Path.of(args[0], "all.cells"));
    HexFormat hex = HexFormat.of();
    for (int version : new int[] {2, 3}) {
      for (String encoding : List.of("NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1")) {
        Configuration conf = new Configuration();
        conf.setInt("hfile.format.version", version);
        conf.setInt("hfile.index.block.max.size", 400);
        conf.setFloat("hfile.block.cache.size", 0);
        String name = version + "-" + encoding;
        HFileContext context = new HFileContextBuilder().withCompression(Compression.Algorithm.GZ).withIncludesMvcc(true)
            .withDataBlockEncoding(DataBlockEncoding.valueOf(encoding)).withBlockSize(600).build();
        StoreFile.Writer out = new StoreFile.WriterBuilder(conf, new CacheConfig(conf), FileSystem.getLocal(conf).getRaw())
            .withFilePath(new Path(args[0], name)).withMaxKeyCount(lines.size()).withFileContext(context)
            .withBloomType(encoding.contains("DIFF") ? BloomType.ROWCOL : BloomType.ROW).build();
        for (String line : lines) {
          String[] field = line.split(" ");
          KeyValue cell = new KeyValue(hex.parseHex(field[0]), "fam".getBytes(), hex.parseHex(field[1]),
              Long.parseLong(field[2]), KeyValue.Type.codeToType(Byte.parseByte(field[3])), hex.parseHex(field[4]));
          cell.setSequenceId(Long.parseLong(field[6]));
          out.append(cell);
        }
        out.appendMetadata(1, false);
        out.close();
        System.out.println(name);
      }
    }
  }
}
