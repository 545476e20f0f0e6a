import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.storage.Converter;

/**
 * Stands in for Confluent's AvroConverter, which is not on Maven Central. It is given its one
 * schema in its config and reuses its decoder, so it does no more work than Confluent's must.
 */
public class AvroReader implements Converter {
    private static final int HEADER = 5; // the magic byte and the schema's id

    private GenericDatumReader<GenericRecord> reader;
    private BinaryDecoder decoder;
    private Schema schema;

    @Override
    public void configure(Map<String, ?> config, boolean isKey) {
        var avro = new org.apache.avro.Schema.Parser().parse((String) config.get("schema"));
        reader = new GenericDatumReader<>(avro);
        schema = connectSchema(avro);
    }

    private static Schema connectSchema(org.apache.avro.Schema avro) {
        return switch (avro.getType()) {
            case RECORD -> {
                SchemaBuilder struct = SchemaBuilder.struct().name(avro.getFullName());
                avro.getFields().forEach(field -> struct.field(field.name(), connectSchema(field.schema())));
                yield struct.build();
            }
            case ARRAY -> SchemaBuilder.array(connectSchema(avro.getElementType())).build();
            case STRING -> Schema.STRING_SCHEMA;
            case LONG -> Schema.INT64_SCHEMA;
            case DOUBLE -> Schema.FLOAT64_SCHEMA;
            case BOOLEAN -> Schema.BOOLEAN_SCHEMA;
            default -> throw new DataException("the benchmark has no " + avro.getType());
        };
    }

    @Override
    public SchemaAndValue toConnectData(String topic, byte[] value) {
        decoder = DecoderFactory.get().binaryDecoder(value, HEADER, value.length - HEADER, decoder);
        try {
            return new SchemaAndValue(schema, connectValue(schema, reader.read(null, decoder)));
        } catch (IOException e) {
            throw new DataException(e);
        }
    }

    private static Object connectValue(Schema schema, Object avro) {
        return switch (schema.type()) {
            case STRUCT -> {
                Struct struct = new Struct(schema);
                for (Field field : schema.fields()) {
                    struct.put(field, connectValue(field.schema(), ((GenericRecord) avro).get(field.index())));
                }
                yield struct;
            }
            case ARRAY -> {
                List<Object> items = new ArrayList<>();
                ((List<?>) avro).forEach(item -> items.add(connectValue(schema.valueSchema(), item)));
                yield items;
            }
            case STRING -> avro.toString();
            default -> avro;
        };
    }

    @Override
    public byte[] fromConnectData(String topic, Schema schema, Object value) {
        throw new DataException("the benchmark only reads Avro");
    }
}
