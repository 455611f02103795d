package transport

import "agentd/protocol"

// batchBytes ends a batch, and so bounds the transaction that stores it.
const batchBytes = 512 << 10

// Drain hands the frames in queue to h until stop or the queue is closed.
// Whatever arrives while h is busy becomes the next batch, so that commits are
// shared exactly when there is a crowd to share them.
func Drain(stop <-chan struct{}, queue <-chan []byte, lane protocol.Lane, h Handler) {
	for {
		select {
		case <-stop:
			return
		case first, ok := <-queue:
			if !ok {
				return
			}
			batch, size := [][]byte{first}, len(first)
			for len(queue) > 0 && size < batchBytes {
				frame := <-queue
				batch, size = append(batch, frame), size+len(frame)
			}
			h.Receive(lane, batch)
		}
	}
}
