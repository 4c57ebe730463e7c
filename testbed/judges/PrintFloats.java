import java.nio.file.Files;
import java.nio.file.Path;

/** For each line of a file, which holds a double's bits as a long, prints that double and the float nearest to it. */
public class PrintFloats {
  public static void main(String[] args) throws Exception {
    StringBuilder out = new StringBuilder();
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      double value = Double.longBitsToDouble(Long.parseLong(line));
      out.append(value).append(' ').append((float) value).append('\n');
    }
    System.out.print(out);
  }
}
