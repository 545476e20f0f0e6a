package plan

// These limits bound the work that one config can ask for.
const (
	mostKeys    = 5000
	mostAliases = 256
	// mostSourceTasks is for sources that split; a sink is bounded by its partitions.
	mostSourceTasks = 10_000
	// mostMessages is how many problems, or warnings, a report holds.
	mostMessages = 200
)
