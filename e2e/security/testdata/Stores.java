import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;

/** Copies keys.PEM and trust.PEM in a directory into Java's own two formats. */
public class Stores {
    public static void main(String[] args) throws Exception {
        Path directory = Path.of(args[0]);
        char[] password = args[1].toCharArray();
        String[] parts = Files.readString(directory.resolve("keys.PEM")).split("-----");
        Base64.Decoder base64 = Base64.getMimeDecoder();
        PrivateKey key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(base64.decode(parts[2])));
        Certificate own = read(new java.io.ByteArrayInputStream(base64.decode(parts[6])));
        Certificate authority = read(Files.newInputStream(directory.resolve("trust.PEM")));
        for (String type : new String[] {"JKS", "PKCS12"}) {
            KeyStore keys = empty(type), trust = empty(type);
            keys.setKeyEntry("node", key, password, new Certificate[] {own, authority});
            trust.setCertificateEntry("authority", authority);
            write(keys, directory.resolve("keys." + type), password);
            write(trust, directory.resolve("trust." + type), password);
        }
    }

    static Certificate read(InputStream in) throws Exception {
        return CertificateFactory.getInstance("X.509").generateCertificate(in);
    }

    static KeyStore empty(String type) throws Exception {
        KeyStore store = KeyStore.getInstance(type);
        store.load(null, null);
        return store;
    }

    static void write(KeyStore store, Path path, char[] password) throws Exception {
        try (OutputStream out = Files.newOutputStream(path)) {
            store.store(out, password);
        }
    }
}
