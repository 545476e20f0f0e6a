package file

import (
	"errors"
	"fmt"
	"hash/crc32"
)

// The names in a partition and an offset. Kafka Connect has the first two, and ignores the last.
const (
	filenameField = "filename"
	positionField = "position"
	checksumField = "millrace.checksum"
)

// headSize is how much of a file's start tells it from another.
const headSize = 16 << 10

// checksum stands for a file's first bytes. It has their number, so that it stays
// true when a user moves the position beside it. The zero checksum fits any file.
type checksum struct {
	length int
	crc    uint32
}

const checksumFormat = "%d:%x"

func checksumOf(head []byte) checksum { return checksum{len(head), crc32.ChecksumIEEE(head)} }

func (c checksum) fits(head []byte) bool {
	return c.length <= len(head) && c == checksumOf(head[:c.length])
}

// offsetAt leaves the bytes from position on out of the checksum, as a bad line there may be mended.
func offsetAt(position int64, head []byte) map[string]any {
	sum := checksumOf(head[:min(position, int64(len(head)))])
	return map[string]any{positionField: position, checksumField: fmt.Sprintf(checksumFormat, sum.length, sum.crc)}
}

func readOffset(offset map[string]any) (position int64, sum checksum, err error) {
	position, ok := offset[positionField].(int64)
	if !ok || position < 0 {
		return 0, sum, errors.New(`the offset must be {"position": N}, a number of bytes that is not negative`)
	}
	if text := offset[checksumField]; text != nil {
		if _, err := fmt.Sscanf(fmt.Sprint(text), checksumFormat, &sum.length, &sum.crc); err != nil || sum.length < 0 {
			return 0, sum, errors.New("the offset's " + checksumField + " is damaged; set the offset without it")
		}
	}
	return position, sum, nil
}
