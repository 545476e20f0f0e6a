package java

// Groups returns the text of each group, from 1, in the first match. It is nil
// if there is no match, and a group that took no part in it is empty.
func (r *Regex) Groups(text string) ([]string, error) {
	matches, err := r.part(text, 1)
	if len(matches) == 0 {
		return nil, err
	}
	groups := make([]string, len(r.groups))
	for i := range groups {
		if start, end := matches[0][2*i+2], matches[0][2*i+3]; start >= 0 {
			groups[i] = text[start:end]
		}
	}
	return groups, nil
}
