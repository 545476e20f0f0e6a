import java.io.ByteArrayOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.RandomData;

/**
 * Apache's Avro library as a peer. Each line of the file is a schema, a tab, and a value in hex or a
 * seed after a #. Each line of the output is the schema as Java spells it, and the value as Java
 * writes it, plainly and in small sized blocks.
 */
public class AvroPeer {
  public static void main(String[] args) throws Exception {
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String[] parts = line.split("\t", -1);
      Schema schema = new Schema.Parser().parse(parts[0]);
      Object value = parts[1].startsWith("#")
          ? new RandomData(schema, 1, Long.parseLong(parts[1].substring(1))).iterator().next()
          : read(schema, parts[1]);
      System.out.println(schema + "\t" + write(schema, value, false) + "\t" + write(schema, value, true));
    }
  }

  static Object read(Schema schema, String hex) throws Exception {
    BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(HexFormat.of().parseHex(hex), null);
    Object value = new GenericDatumReader<>(schema).read(null, decoder);
    if (!decoder.isEnd()) {
      throw new IllegalStateException("bytes are left over in " + hex);
    }
    return value;
  }

  static String write(Schema schema, Object value, boolean blocks) throws Exception {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    EncoderFactory factory = new EncoderFactory().configureBlockSize(64);
    BinaryEncoder encoder = blocks ? factory.blockingBinaryEncoder(out, null) : factory.binaryEncoder(out, null);
    new GenericDatumWriter<>(schema).write(value, encoder);
    encoder.flush();
    return HexFormat.of().formatHex(out.toByteArray());
  }
}
