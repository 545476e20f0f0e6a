package job

import (
	"cmp"
	"encoding/csv"
	"errors"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/transform"
	"github.com/millrace/millrace/internal/zone"
)

const converters = "org.apache.kafka.connect."

// translate turns a DataWorks job into the config of a MaxCompute sink, fed by the
// transform that maps columns.
func translate(s *connector.Settings, in Inputs) (*Job, error) {
	j := &Job{Config: map[string]string{
		"name":                    "job",
		"connector.class":         "com.aliyun.odps.kafka.connect.MaxComputeSinkConnector",
		"format":                  "ROW",
		"header.converter":        converters + "converters.ByteArrayConverter",
		"transforms":              "columns",
		"transforms.columns.type": transform.ColumnsClass,
	}, terms: []string{
		"set errors.tolerance=all, and errors.deadletterqueue.topic.name to keep them", "raise setting.errorLimit.record",
		"transforms.columns.columns", "reader.column", "millrace.partition", "writer.partition",
		"consumer.override.", "reader.kafkaConfig.", "buffer_size_kb", "writer.blockSizeInMB",
	}}
	reader, writer := s.Within("reader."), s.Within("writer.")
	j.readCluster(reader, in)
	j.readRecords(reader)
	j.readRange(reader)
	j.readTable(writer, in)
	j.pairColumns(reader, writer)
	j.readLimits(s.Within("setting."))
	plan.WarnUnknown(s)
	for _, warning := range s.Warnings() {
		j.Warnings = append(j.Warnings, warning.Error())
	}
	var problems []error
	for _, problem := range s.Problems() {
		problems = append(problems, problem)
	}
	return j, errors.Join(problems...)
}

// pass copies parameters that are set to the keys that mean the same.
func pass(s *connector.Settings, to, keys map[string]string) {
	for parameter, key := range keys {
		if value := s.String(parameter, "", ""); value != "" {
			to[key] = value
		}
	}
}

// accept declares parameters that change nothing here and are no cause to warn.
func accept(s *connector.Settings, parameters ...string) {
	for _, parameter := range parameters {
		s.String(parameter, "", "")
	}
}

func dataSource(s *connector.Settings, in Inputs, separator, needs string) map[string]string {
	name := s.String("datasource", "", "")
	if name == "" {
		return map[string]string{}
	}
	settings := in.dataSource(name, separator)
	if len(settings) == 0 {
		s.Fail("datasource", "%q is not defined; give its %s as %s.KEY in a --datasources file, or as variables %sKEY", name, needs, name, variablePrefix(name))
	}
	return settings
}

func (j *Job) readCluster(s *connector.Settings, in Inputs) {
	client := dataSource(s, in, ".", "bootstrap.servers")
	maps.Copy(client, s.Within("kafkaConfig.").Rest())
	pass(s, client, map[string]string{
		"server": "bootstrap.servers", "groupId": "group.id", "fetchMinBytes": "fetch.min.bytes", "fetchMaxWaitMs": "fetch.max.wait.ms",
	})
	for key, value := range client {
		j.Config["consumer.override."+key] = value
	}
	j.Config["topics"] = s.String("topic", "", "", connector.Required())
	j.SkipDeleted = strings.EqualFold(s.String("autoOffsetReset", "", ""), "earliest")
	// A job ends at its range's end and nowhere else, and joins no group.
	accept(s, "waitTime", "waitTIme", "skipExceedRecord", "stopWhenPollEmpty", "stopWhenReachEndOffset", "sessionTimeoutMs", "envType")
}

func (j *Job) readRecords(s *connector.Settings) {
	encoding := s.String("encoding", "UTF-8", "")
	for _, role := range []string{"key", "value"} {
		kind := s.OneOf(role+"Type", "ByteArray", "", []string{"ByteArray", "Double", "Float", "Integer", "Long", "Short", "String"})
		j.Config[role+".converter"] = converters + "converters." + kind + "Converter"
		if kind == "String" || kind == "ByteArray" && encoding != "" && !strings.EqualFold(encoding, "UTF-8") {
			j.Config[role+".converter"] = converters + "storage.StringConverter"
			j.Config[role+".converter.converter.encoding"] = cmp.Or(encoding, "UTF-8")
		}
	}
	s.Unsupported("headerEncoding", "UTF-8", "headers are read as UTF-8")
	s.Unsupported("dataFormat", "json", "for delimited text, use a connector file with format=CSV")
}

func (j *Job) readRange(s *connector.Settings) {
	location := cmp.Or(connector.Parse(s, "timeZone", "Local", "", zone.Parse), time.UTC)
	pass(s, j.Config, map[string]string{"timeZone": "time_zone"})
	j.From = readBound(s, "begin", location, map[string]Bound{"earliest": {earliest: true}, "current": {committed: true}})
	j.To = readBound(s, "end", location, map[string]Bound{"latest": {latest: true}})
	if j.From.committed && j.Config["consumer.override.group.id"] == "" {
		s.Fail("groupId", "is required to begin at a group's saved offsets")
	}
	if partition := s.Int("partition", -1, "", connector.AtLeast(0)); partition >= 0 {
		j.Partitions = []int32{int32(partition)}
	}
}

// readBound reads the parameters that start with begin, or with end.
func readBound(s *connector.Settings, side string, location *time.Location, types map[string]Bound) Bound {
	var given []Bound
	read := func(suffix string, parse func(string) (Bound, error)) {
		if b := connector.Parse(s, side+suffix, "", "", parse); b != (Bound{}) {
			given = append(given, b)
		}
	}
	read("Offset", ParseBound)
	read("DateTime", func(text string) (Bound, error) {
		at, err := zone.ParseWall("20060102150405", text, location)
		if err != nil {
			return Bound{}, errors.New("write it as yyyyMMddHHmmss")
		}
		return Bound{time: at}, nil
	})
	read("TimestampMillis", func(text string) (Bound, error) {
		millis, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return Bound{}, errors.New("write it as milliseconds since 1970")
		}
		return Bound{time: time.UnixMilli(millis)}, nil
	})
	read("Type", func(text string) (Bound, error) {
		b, known := types[strings.ToLower(text)]
		if !known && !strings.EqualFold(text, "specific") {
			return b, errors.New("beginType is specific, earliest or current, and endType specific or latest")
		}
		return b, nil
	})
	if len(given) != 1 { // with none, a misspelt name would widen the range
		s.Fail(side+"Offset", "set exactly one of %[1]sOffset, %[1]sDateTime, %[1]sTimestampMillis and a %[1]sType other than specific", side)
		return Bound{}
	}
	return given[0]
}

func (j *Job) readTable(s *connector.Settings, in Inputs) {
	maps.Copy(j.Config, dataSource(s, in, "_", "endpoint, project, access_id and access_key"))
	if token, ok := j.Config["security_token"]; ok {
		j.Config["millrace.security.token"] = token
		delete(j.Config, "security_token")
	}
	pass(s, j.Config, map[string]string{
		"odpsServer": "endpoint", "tunnelServer": "tunnel_endpoint", "project": "project", "schema": "schema",
		"accessId": "access_id", "accessKey": "access_key", "securityToken": "millrace.security.token", "tunnelQuota": "millrace.tunnel.quota",
	})
	j.Config["use_streaming"] = "false" // only the batch tunnel leaves the table alone until the end
	j.Config["table"] = s.String("table", "", "", connector.Required())
	j.Config["millrace.partition"] = s.String("partition", "", "")
	j.Config[overwriteKey] = strconv.FormatBool(s.Bool("truncate", false, "", connector.Required()))
	j.Config["millrace.empty.as.null"] = strconv.FormatBool(s.Bool("emptyAsNull", false, ""))
	j.Config["millrace.compress"] = strconv.FormatBool(s.Bool("compress", s.Bool("isCompress", false, ""), ""))
	if size := s.Int("blockSizeInMB", 0, "", connector.AtLeast(1), connector.AtMost(512)); size > 0 {
		j.Config["buffer_size_kb"] = strconv.Itoa(size << 10)
	}
	s.Unsupported("overLengthRule", "keepOn", "a field that is too long makes a bad record")
	accept(s, "consistencyCommit", "envType", "accountType")
}

func (j *Job) pairColumns(reader, writer *connector.Settings) {
	sources := reader.String("column", "", "", connector.Required())
	targets := writer.List("column", "", "", connector.Required())
	names, _ := csv.NewReader(strings.NewReader(sources)).Read() // the transform says what is wrong with it
	if all := len(targets) == 1 && targets[0] == "*"; !all && len(names)*len(targets) > 0 && len(names) != len(targets) {
		writer.Fail("column", "has %d entries and the reader's has %d; they are paired by position", len(targets), len(names))
	}
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	j.Config["transforms.columns.columns"] = sources
	j.Config["transforms.columns.names"] = strings.Join(names, ",")
	j.Config["millrace.columns"] = strings.Join(targets, ",")
}

func (j *Job) readLimits(s *connector.Settings) {
	most := s.Int64("errorLimit.record", -1, "", connector.AtLeast(0))
	share := connector.Parse(s, "errorLimit.percentage", "", "", numberUpTo(1))
	switch {
	case most >= 0:
		j.MostBad = &most
	case share != nil:
		j.MostBadShare = share
	}
	// A blank limit is none at all. With no errorLimit, the first bad record fails the job.
	if most > 0 || most < 0 && (share != nil || s.Has("errorLimit.record")) {
		j.Config["errors.tolerance"] = "all"
	}
	megabytes := connector.Parse(s, "speed.mbps", "", "", numberUpTo(math.MaxInt32))
	if s.Bool("speed.throttle", false, "") {
		if megabytes == nil || *megabytes == 0 {
			s.Fail("speed.mbps", "must be above 0 when throttle is true")
			return
		}
		j.BytesPerSecond = max(1, int(*megabytes*(1<<20)))
	}
	accept(s, "speed.concurrent", "speed.dmu", "executeMode", "locale")
}

func numberUpTo(most float64) func(string) (*float64, error) {
	return func(text string) (*float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !(n >= 0 && n <= most) {
			return nil, errors.New("give a number from 0 to " + strconv.FormatFloat(most, 'f', -1, 64))
		}
		return &n, nil
	}
}
