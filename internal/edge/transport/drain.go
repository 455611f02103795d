package transport

import (
	"iter"

	"agentd/protocol"
)

// batchBytes ends a batch, and so bounds the transaction that stores it.
const batchBytes = 512 << 10

// Batches yields what is in queue until stop or the queue is closed. Whatever
// arrives while the caller is busy becomes the next batch, so that commits are
// shared exactly when there is a crowd to share them.
func Batches[T any](stop <-chan struct{}, queue <-chan T, frame func(T) []byte) iter.Seq2[[]T, [][]byte] {
	return func(yield func([]T, [][]byte) bool) {
		for {
			var items []T
			select {
			case <-stop:
				return
			case first, ok := <-queue:
				items = []T{first}
				if !ok {
					return
				}
			}
			frames := [][]byte{frame(items[0])}
			for size := len(frames[0]); len(queue) > 0 && size < batchBytes; size += len(frames[len(frames)-1]) {
				item := <-queue
				items, frames = append(items, item), append(frames, frame(item))
			}
			if !yield(items, frames) {
				return
			}
		}
	}
}

// Drain hands the [Batches] of frames in queue to h.
func Drain(stop <-chan struct{}, queue <-chan []byte, lane protocol.Lane, h Handler) {
	for _, frames := range Batches(stop, queue, func(frame []byte) []byte { return frame }) {
		h.Receive(lane, frames)
	}
}
