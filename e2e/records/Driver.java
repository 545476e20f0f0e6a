import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.HeaderConverter;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/** Runs records through Kafka Connect's own classes: a job on each line of input, a reply on each of output. */
public class Driver {
    static final ObjectMapper JSON = new ObjectMapper();

    record Header(String name, byte[] value) {}

    record Wire(String topic, int partition, long offset, long timestamp, byte[] key, byte[] value, List<Header> headers) {}

    public static void main(String[] args) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = lines.readLine()) != null; ) {
            System.out.write(JSON.writeValueAsBytes(run(JSON.readTree(line))));
            System.out.println();
        }
    }

    static ObjectNode run(JsonNode job) throws Exception {
        ObjectNode reply = JSON.createObjectNode();
        Wire[] records = JSON.treeToValue(job.get("records"), Wire[].class);
        Pipeline pipeline;
        try {
            pipeline = new Pipeline(job);
        } catch (RuntimeException e) {
            return reply.put("invalid", e.toString());
        }
        if (job.has("stage")) {
            return reply.put("nanos", pipeline.time(job.get("stage").asText(), records, job.get("span").asLong()));
        }
        ArrayNode results = reply.putArray("results");
        for (Wire record : records) {
            ObjectNode result = results.addObject();
            try {
                result.putPOJO("record", pipeline.run(record));
            } catch (RuntimeException e) {
                result.put("error", e.toString());
            }
        }
        return reply;
    }

    static Map<String, String> within(JsonNode config, String prefix) {
        Map<String, String> values = new HashMap<>();
        for (var entry : config.properties()) {
            if (entry.getKey().startsWith(prefix)) {
                values.put(entry.getKey().substring(prefix.length()), entry.getValue().asText());
            }
        }
        return values;
    }

    @SuppressWarnings("unchecked")
    static <T> T create(JsonNode config, String key) throws Exception {
        return (T) Class.forName(config.get(key).asText()).getConstructor().newInstance();
    }

    static class Converters {
        final Converter key, value;
        final HeaderConverter header;

        Converters(JsonNode config) throws Exception {
            key = create(config, "key.converter");
            key.configure(within(config, "key.converter."), true);
            value = create(config, "value.converter");
            value.configure(within(config, "value.converter."), false);
            header = create(config, "header.converter");
            var settings = within(config, "header.converter.");
            settings.put("converter.type", "header");
            header.configure(settings);
        }

        SinkRecord decode(Wire wire) {
            SchemaAndValue k = key.toConnectData(wire.topic, wire.key), v = value.toConnectData(wire.topic, wire.value);
            var headers = new ConnectHeaders();
            for (Header h : wire.headers == null ? List.<Header>of() : wire.headers) {
                headers.add(h.name, header.toConnectHeader(wire.topic, h.name, h.value));
            }
            return new SinkRecord(wire.topic, wire.partition, k.schema(), k.value(), v.schema(), v.value(), wire.offset,
                wire.timestamp < 0 ? null : wire.timestamp, TimestampType.CREATE_TIME, headers);
        }

        Wire encode(SinkRecord r) {
            List<Header> headers = new ArrayList<>();
            for (var h : r.headers()) {
                headers.add(new Header(h.key(), header.fromConnectHeader(r.topic(), h.key(), h.schema(), h.value())));
            }
            return new Wire(r.topic(), r.kafkaPartition(), r.kafkaOffset(), r.timestamp() == null ? -1 : r.timestamp(),
                key.fromConnectData(r.topic(), r.keySchema(), r.key()),
                value.fromConnectData(r.topic(), r.valueSchema(), r.value()), headers);
        }
    }

    static class Pipeline {
        final Converters in, out;
        final List<UnaryOperator<SinkRecord>> steps = new ArrayList<>();

        Pipeline(JsonNode job) throws Exception {
            JsonNode config = job.get("in");
            in = new Converters(config);
            out = new Converters(job.get("out"));
            for (String alias : config.has("transforms") ? config.get("transforms").asText().split(",") : new String[0]) {
                steps.add(step(config, "transforms." + alias + "."));
            }
        }

        static UnaryOperator<SinkRecord> step(JsonNode config, String prefix) throws Exception {
            Transformation<SinkRecord> transform = create(config, prefix + "type");
            transform.configure(within(config, prefix));
            if (!config.has(prefix + "predicate")) {
                return transform::apply;
            }
            String own = "predicates." + config.get(prefix + "predicate").asText() + ".";
            Predicate<SinkRecord> predicate = create(config, own + "type");
            predicate.configure(within(config, own));
            boolean negate = config.path(prefix + "negate").asBoolean();
            return record -> predicate.test(record) != negate ? transform.apply(record) : record;
        }

        SinkRecord transform(SinkRecord record) {
            for (int i = 0; i < steps.size() && record != null; i++) {
                record = steps.get(i).apply(record);
            }
            return record;
        }

        Wire run(Wire wire) {
            SinkRecord record = transform(in.decode(wire));
            return record == null ? null : out.encode(record);
        }

        /** Returns the CPU time of one record in the best of six spans, by when the JIT is warm. */
        double time(String stage, Wire[] records, long span) {
            SinkRecord[] decoded = java.util.Arrays.stream(records).map(in::decode).toArray(SinkRecord[]::new);
            IntFunction<Object> work = switch (stage) {
                case "decode" -> i -> in.decode(records[i]);
                case "transform" -> i -> transform(decoded[i]);
                case "encode" -> i -> out.encode(decoded[i]);
                default -> i -> run(records[i]);
            };
            var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
            Object[] kept = new Object[records.length];
            double best = Double.MAX_VALUE;
            for (int round = 0; round < 6; round++) {
                long start = system.getProcessCpuTime(), end = System.nanoTime() + span, count = 0;
                for (; System.nanoTime() < end; count += records.length) {
                    for (int i = 0; i < records.length; i++) {
                        kept[i] = work.apply(i);
                    }
                }
                best = Math.min(best, (double) (system.getProcessCpuTime() - start) / count);
            }
            return best;
        }
    }
}
