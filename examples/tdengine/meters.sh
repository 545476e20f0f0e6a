#!/bin/sh
# Prints readings of three meters in line protocol, one nanosecond apart.
# Usage: meters.sh COUNT, for up to a million
awk -v count="$1" 'BEGIN {
	split("SanFrancisco LosAngeles SanDiego", city)
	for (i = 0; i < count; i++)
		printf "meters,location=%s,groupid=2 current=%f,voltage=%d,phase=%f 1648432611249%06d\n",
			city[i % 3 + 1], 10 * rand(), 100 + 201 * rand(), rand(), i
}'
