package plan

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/millrace/millrace/connector"
)

// WarnUnknown warns of each key that was given and never read.
func WarnUnknown(s *connector.Settings) {
	var known []string
	for _, d := range s.Definitions() {
		known = append(known, d.Key)
	}
	unread := s.Unread()
	for _, key := range unread[:min(len(unread), mostMessages)] {
		s.Warn(key, "is not a known setting, and is ignored%s", didYouMean(key, known))
	}
}

// didYouMean returns a clause that names the known word which given is most
// likely a slip for, or "" if none is close.
func didYouMean(given string, known []string) string {
	best, limit := "", min(3, len(given)/4)+1
	for _, word := range known {
		if max(len(word)-len(given), len(given)-len(word)) >= limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(given), strings.ToLower(word)); distance < limit {
			best, limit = word, distance
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + best + "?)"
}
