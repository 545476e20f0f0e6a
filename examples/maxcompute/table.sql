CREATE TABLE testkafka (key string, value string, partition1 string, timestamp1 string, offset string, t123 string, event_id string, tag string);
