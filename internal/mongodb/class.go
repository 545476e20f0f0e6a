package mongodb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
)

// JavaPackage is where the classes that configs name live.
const JavaPackage = "com.mongodb.kafka.connect."

// Class declares a key that names one of the Java connector's own classes, and
// returns its name within the package.
func Class(s *connector.Settings, key, fallback, doc, inPackage string, names []string) string {
	if fallback != "" {
		fallback = JavaPackage + inPackage + "." + fallback
	}
	doc = fmt.Sprintf("%s A class in %s%s: %s.", doc, JavaPackage, inPackage, strings.Join(names, ", "))
	return connector.Parse(s, key, fallback, doc, func(class string) (string, error) { return ClassName(class, inPackage, names) })
}

// ClassName returns which of a package's classes is meant.
func ClassName(class, inPackage string, names []string) (string, error) {
	prefix := JavaPackage + inPackage + "."
	if name, ok := strings.CutPrefix(class, prefix); ok && slices.Contains(names, name) {
		return name, nil
	}
	if name := class[strings.LastIndex(class, ".")+1:]; slices.Contains(names, name) {
		return "", fmt.Errorf("if it is the built-in class, use its full name, %s%s", prefix, name)
	}
	return "", fmt.Errorf("a Java class of your own cannot run here; use %s followed by one of %s", prefix, strings.Join(names, ", "))
}
