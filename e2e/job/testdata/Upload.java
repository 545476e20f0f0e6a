import com.aliyun.odps.Odps;
import com.aliyun.odps.PartitionSpec;
import com.aliyun.odps.account.AliyunAccount;
import com.aliyun.odps.data.Record;
import com.aliyun.odps.data.RecordWriter;
import com.aliyun.odps.tunnel.TableTunnel;
import com.aliyun.odps.tunnel.TunnelException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneOffset;

/** Writes the table t through both tunnels. Arguments: URL, project, access id and key. */
public class Upload {
    public static void main(String[] args) throws Exception {
        PartitionSpec partition = new PartitionSpec("pt='a'");
        TableTunnel tunnel = tunnel(args, args[3]);

        TableTunnel.StreamUploadSession stream =
            tunnel.buildStreamUploadSession(args[1], "t").setPartitionSpec(partition).setCreatePartition(true).build();
        send(stream, "replaced");

        TableTunnel.UploadSession upload = tunnel.createUploadSession(args[1], "t", partition, true);
        try (RecordWriter writer = upload.openRecordWriter(0, true)) {
            writer.write(fill(upload.newRecord(), "overwritten é"));
        }
        upload.commit(new Long[] {0L});
        send(stream, "streamed");

        try {
            tunnel(args, "wrong").createUploadSession(args[1], "t", partition, true);
        } catch (TunnelException e) {
            System.out.println(e.getErrorCode());
        }
        System.exit(0);
    }

    static TableTunnel tunnel(String[] args, String key) {
        Odps odps = new Odps(new AliyunAccount(args[2], key));
        odps.setEndpoint(args[0] + "/api");
        odps.setDefaultProject(args[1]);
        TableTunnel tunnel = new TableTunnel(odps);
        tunnel.setEndpoint(args[0]);
        return tunnel;
    }

    static void send(TableTunnel.StreamUploadSession stream, String text) throws Exception {
        TableTunnel.StreamRecordPack pack = stream.newRecordPack();
        pack.append(fill(stream.newRecord(), text));
        pack.flush();
    }

    static Record fill(Record record, String text) {
        Instant at = Instant.ofEpochSecond(1700000000);
        record.set(new Object[] {text, -5L, true, -2.25, new BigDecimal("3.14"), at.atZone(ZoneOffset.UTC), at.plusNanos(7), null});
        return record;
    }
}
