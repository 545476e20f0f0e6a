# Turns the readings of one sensor into JSON with a schema, one record on each line:
#   awk -v sensor=D001 -f records.awk readings.tsv
BEGIN { split("datetime sensor translate01 translate02 message sensoractivity", names) }
$3 == sensor {
	$2 = $1 " " $2
	payload = fields = comma = ""
	for (i = 1; i in names; i++) {
		payload = payload comma "\"" names[i] "\":\"" $(i + 1) "\""
		fields = fields comma "{\"field\":\"" names[i] "\",\"optional\":false,\"type\":\"string\"}"
		comma = ","
	}
	print "{\"payload\":{" payload "},\"schema\":{\"fields\":[" fields "],\"optional\":false,\"type\":\"struct\"}}"
}
