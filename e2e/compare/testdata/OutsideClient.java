import java.util.Map;
import org.sourcelab.kafka.connect.apiclient.Configuration;
import org.sourcelab.kafka.connect.apiclient.KafkaConnectClient;
import org.sourcelab.kafka.connect.apiclient.request.dto.ConnectorPluginConfigDefinition;
import org.sourcelab.kafka.connect.apiclient.request.dto.NewConnectorDefinition;
import org.sourcelab.kafka.connect.apiclient.request.post.PostConnectorRestart;
import org.sourcelab.kafka.connect.apiclient.rest.exceptions.InvalidRequestException;

/** Takes a file sink through its life with SourceLab's client. Arguments: URL, name, topic, file. */
public class OutsideClient {
    public static void main(String[] args) throws Exception {
        var client = new KafkaConnectClient(new Configuration(args[0]));
        String name = args[1], sink = "org.apache.kafka.connect.file.FileStreamSinkConnector";
        var config = Map.of("name", name, "connector.class", sink, "topics", args[2], "file", args[3], "value.converter", "StringConverter");

        say("version", client.getConnectServerVersion().getVersion());
        say("plugin", client.getConnectorPlugins().stream().anyMatch(p -> p.getClassName().equals(sink)));
        say("errors", client.validateConnectorPluginConfig(new ConnectorPluginConfigDefinition(sink, Map.of("connector.class", sink))).getErrorCount());
        say("created", client.addConnector(new NewConnectorDefinition(name, config)).getType());
        while (client.getConnectorTopics(name).getTopics().isEmpty()) Thread.sleep(50);
        say("listed", client.getConnectors().contains(name));
        say("config", client.getConnectorConfig(name).equals(config));
        say("updated", client.updateConnectorConfig(name, config).getTasks().size());
        say("tasks", client.getConnectorTasks(name).size());
        say("expanded", client.getConnectorsWithAllExpandedMetadata().getStatusForConnector(name).getType());
        say("paused", client.pauseConnector(name));
        while (!client.getConnectorTaskStatus(name, 0).getState().equals("PAUSED")) Thread.sleep(50);
        say("resumed", client.resumeConnector(name));
        say("restarted", client.restartConnector(new PostConnectorRestart(name).withIncludeTasks(true)));
        say("restarted task", client.restartConnectorTask(name, 0));
        say("reset topics", client.resetConnectorTopics(name));
        say("stopped", client.stopConnector(name));
        say("deleted", client.deleteConnector(name));
        try {
            client.getConnector(name);
        } catch (InvalidRequestException e) {
            say("gone", e.getErrorCode());
        }
    }

    static void say(String step, Object result) {
        System.out.print(step + "=" + result + ";");
    }
}
