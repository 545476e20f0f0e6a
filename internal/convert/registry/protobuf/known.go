package protobuf

import (
	"fmt"
	"path"
	"strings"

	"github.com/millrace/millrace/connector"
)

const (
	metaFile     = "confluent/meta.proto"
	wrappersFile = "google/protobuf/wrappers.proto"
)

// logicalTypes are the messages that stand for Connect's logical types.
var logicalTypes = map[connector.Kind]struct{ name, file string }{
	connector.KindDecimal:   {"confluent.type.Decimal", "confluent/type/decimal.proto"},
	connector.KindDate:      {"google.type.Date", "google/type/date.proto"},
	connector.KindTime:      {"google.type.TimeOfDay", "google/type/timeofday.proto"},
	connector.KindTimestamp: {"google.protobuf.Timestamp", "google/protobuf/timestamp.proto"},
}

// wrappers are the messages of wrappers.proto, in the order that gives them
// their indexes, with the scalar that each holds.
var wrappers = []struct{ name, scalar string }{
	{"DoubleValue", "double"}, {"FloatValue", "float"}, {"Int64Value", "int64"}, {"UInt64Value", "uint64"},
	{"Int32Value", "int32"}, {"UInt32Value", "uint32"}, {"BoolValue", "bool"}, {"StringValue", "string"}, {"BytesValue", "bytes"},
}

// wrapperOf returns the full name of the message that holds a scalar.
func wrapperOf(scalar string) string {
	plain := strings.NewReplacer("sfixed", "int", "sint", "int", "fixed", "uint").Replace(scalar)
	for _, w := range wrappers {
		if w.scalar == plain {
			return "google.protobuf." + w.name
		}
	}
	return ""
}

// knownFiles declares what a schema may import with no reference, because
// Confluent's serializers do not register it. The compiler has google/protobuf.
var knownFiles = map[string]string{
	metaFile: `import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
		message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto": `message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"google/type/date.proto":       `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto":  `message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/decimal.proto":    `message Decimal { string value = 1; }`,
	"google/type/money.proto":      `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/latlng.proto":     `message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/fraction.proto":   `message Fraction { int64 numerator = 1; int64 denominator = 2; }`,
	"google/type/quaternion.proto": `message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }`,
	"google/type/expr.proto":       `message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }`,
	"google/type/color.proto": `import "google/protobuf/wrappers.proto";
		message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }`,
	"google/type/interval.proto": `import "google/protobuf/timestamp.proto";
		message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }`,
	"google/type/datetime.proto": `import "google/protobuf/duration.proto";
		message DateTime {
			int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
			oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
		}
		message TimeZone { string id = 1; string version = 2; }`,
	"google/type/phone_number.proto": `message PhoneNumber {
			message ShortCode { string region_code = 1; string number = 2; }
			oneof kind { string e164_number = 1; ShortCode short_code = 2; }
			string extension = 3;
		}`,
	"google/type/postal_address.proto": `message PostalAddress {
			int32 revision = 1; string region_code = 2; string language_code = 3; string postal_code = 4;
			string sorting_code = 5; string administrative_area = 6; string locality = 7; string sublocality = 8;
			repeated string address_lines = 9; repeated string recipients = 10; string organization = 11;
		}`,
	"google/type/dayofweek.proto":       countedEnum("DayOfWeek", "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY"),
	"google/type/calendar_period.proto": countedEnum("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR"),
	"google/type/month.proto": countedEnum("Month",
		"MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"),
}

func countedEnum(name, symbols string) string {
	var body strings.Builder
	for number, symbol := range strings.Fields(symbols) {
		fmt.Fprintf(&body, "%s = %d; ", symbol, number)
	}
	return fmt.Sprintf("enum %s { %s}", name, &body)
}

func knownFile(file string) (string, bool) {
	body, ok := knownFiles[file]
	return fmt.Sprintf(`syntax = "proto3"; package %s; %s`, strings.ReplaceAll(path.Dir(file), "/", "."), body), ok
}
