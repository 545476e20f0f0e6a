package main

import "fmt"

// The targets. A figure that misses one is printed in bold.
const (
	rateTarget, ceilingTarget, cpuTarget = 2, 0.9, 4
	memoryTarget, memoryRatioTarget      = 128e6, 8
)

func boldIf(missed bool, figure string) string {
	if missed {
		return "**" + figure + "**"
	}
	return figure
}

// rateRatio holds a rate against Java's, and against the ceiling if there is one below the target.
func rateRatio(ours, java, ceiling series) string {
	wanted := rateTarget * java.median()
	if ceiling != nil && ceiling.median() < wanted {
		wanted = max(ceilingTarget*ceiling.median(), java.median())
	}
	return boldIf(ours.median() < wanted, times(ours.median(), java.median()))
}

func cpuRatio(ours, java series) string {
	return boldIf(ours.median() < cpuTarget*java.median(), times(ours.median(), java.median()))
}

func shareOfCeiling(ours, ceiling series) string {
	if ceiling == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*ours.median()/ceiling.median())
}

func peakMemory(ours int64) string { return boldIf(ours > memoryTarget, megabytes(ours)) }

func memoryRatio(ours, java int64) string {
	return boldIf(ours*memoryRatioTarget > java, fraction(float64(ours), float64(java)))
}
