package linewriter

import "github.com/tidegate/tidegate/ringbuf"

// Gather passes a batch to write in pieces of whole lines, none empty: small
// runs joined in buffer, large ones from where they lie.
func Gather(batch *ringbuf.Batch, buffer []byte, write func(lines []byte) error) error {
	gathered := buffer[:0]
	for i := range batch.Runs {
		lines := batch.Runs[i].Lines
		if len(gathered) > 0 && len(gathered)+len(lines) > cap(gathered) {
			if err := write(gathered); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
		if len(lines) < cap(gathered) {
			gathered = append(gathered, lines...)
		} else if err := write(lines); err != nil {
			return err
		}
	}
	if len(gathered) == 0 {
		return nil
	}
	return write(gathered)
}
