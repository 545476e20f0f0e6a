package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestConnectorsPlaceholdersAreConfined(t *testing.T) {
	t.Setenv("DB_PASSWORD", "from-env")
	t.Setenv("OTHER", "private")
	allowed, own, outside := write(t, "a", "k=from-file\n"), write(t, "o", "k=from-own"), write(t, "x", "k=private")
	link := filepath.Join(filepath.Dir(allowed), "link")
	if err := os.Symlink(outside, link); err != nil {
		t.Fatal(err)
	}
	config, s := read(values{
		"millrace.files.allowed": filepath.Dir(allowed), "config.providers": "file, own, dir, env, closed",
		"config.providers.file.class": providerPackage + "FileConfigProvider",
		"config.providers.own.class":  providerPackage + "FileConfigProvider", "config.providers.own.param.allowed.paths": own,
		"config.providers.dir.class": providerPackage + "DirectoryConfigProvider",
		"config.providers.env.class": providerPackage + "EnvVarConfigProvider", "config.providers.env.param.allowlist.pattern": "DB_.*",
		"config.providers.closed.class": providerPackage + "EnvVarConfigProvider",
	})
	if len(s.Problems()) > 0 {
		t.Fatal(s.Problems())
	}
	for value, want := range (values{
		"<${file:" + allowed + ":k}${env:DB_PASSWORD}>": "<from-filefrom-env>",
		"${own:" + own + ":k}":                          "from-own",
		"${dir:" + filepath.Dir(allowed) + ":a}":        "k=from-file\n",
		"${topic}-${timestamp}: $Value":                 "${topic}-${timestamp}: $Value",
	}) {
		got, secrets, problems := config.Providers.Resolve(values{"key": value})
		if got["key"] != want || len(problems) > 0 || (len(secrets) > 0) != (value != want) {
			t.Errorf("%s: got %q, %q, %v", value, got, secrets, problems)
		}
	}
	for value, want := range (values{
		"${file:" + outside + ":k}":                 "config.providers.file.param.allowed.paths",
		"${file:" + link + ":k}":                    "not allowed",
		"${own:" + allowed + ":k}":                  "not allowed",
		"${dir:" + filepath.Dir(allowed) + ":../x}": "write it as",
		"${file:" + allowed + ":missing}":           "no such key",
		"${env:OTHER}":                              "not allowed",
		"${env:DB_MISSING}":                         "not set",
		"${closed:DB_PASSWORD}":                     "config.providers.closed.param.allowlist.pattern",
		"${vault:a:b}":                              "no provider of that name",
	}) {
		got, secrets, problems := config.Providers.Resolve(values{"key": value})
		if got["key"] != value || len(problems) != 1 || !strings.Contains(problems[0].Message, want) || slices.Contains(secrets, "private") {
			t.Errorf("%s: got %q, %v", value, got, problems)
		}
	}
}
