package rrdstore

// paged is an array that grows without moving or doubling.
type paged[T any] struct{ pages []*[pageLength]T }

const pageLength = 1 << 10

func (p *paged[T]) at(i uint32) *T { return &p.pages[i/pageLength][i%pageLength] }

// has reports whether at may be called.
func (p *paged[T]) has(i uint32) bool {
	return int(i/pageLength) < len(p.pages) && p.pages[i/pageLength] != nil
}

// ensure is at for an element that may not exist yet.
func (p *paged[T]) ensure(i uint32) *T {
	if !p.has(i) {
		for int(i/pageLength) >= len(p.pages) {
			p.pages = append(p.pages, nil)
		}
		p.pages[i/pageLength] = new([pageLength]T)
	}
	return p.at(i)
}

// arena holds every series' queue of bytes in small linked chunks, which cost
// the garbage collector nothing and are reused at once.
type arena struct {
	chunks paged[chunk]
	made   uint32 // the highest chunk number so far; 0 is no chunk
	free   uint32 // the first of a list
	used   int64
}

type chunk struct {
	next uint32
	data [chunkData]byte
}

const (
	chunkSize = 32
	chunkData = chunkSize - 4
)

type queue struct {
	head, tail uint32
	size       uint32
	skip, room uint8 // bytes already dropped from the head, and left in the tail
}

func (a *arena) bytes() int64 { return a.used * chunkSize }

func (a *arena) push(q *queue, b []byte) {
	for _, c := range b {
		if q.room == 0 {
			a.extend(q)
		}
		a.chunks.at(q.tail).data[chunkData-q.room] = c
		q.room--
	}
	q.size += uint32(len(b))
}

func (a *arena) extend(q *queue) {
	fresh := a.free
	if fresh != 0 {
		a.free = a.chunks.at(fresh).next
	} else {
		a.made++
		fresh = a.made
		a.chunks.ensure(fresh)
	}
	a.used++
	if q.head == 0 {
		q.head = fresh
	} else {
		a.chunks.at(q.tail).next = fresh
	}
	q.tail, q.room = fresh, chunkData
}

// appendTo appends a queue's bytes to b.
func (a *arena) appendTo(b []byte, q *queue) []byte {
	for at, skip, left := q.head, uint32(q.skip), q.size; left > 0; skip = 0 {
		chunk, n := a.chunks.at(at), min(left, chunkData-skip)
		b = append(b, chunk.data[skip:skip+n]...)
		at, left = chunk.next, left-n
	}
	return b
}

// drop removes the first n bytes of a queue.
func (a *arena) drop(q *queue, n uint32) {
	if n == 0 {
		return
	}
	q.size -= n
	skip := uint32(q.skip) + n
	if q.size == 0 {
		skip += uint32(q.room)
	}
	for ; skip >= chunkData; skip -= chunkData {
		chunk := a.chunks.at(q.head)
		q.head, chunk.next, a.free = chunk.next, a.free, q.head
		a.used--
	}
	q.skip = uint8(skip)
	if q.size == 0 {
		*q = queue{}
	}
	// Memory that a backlog took goes back once nothing waits.
	if a.used == 0 && a.made > 32*pageLength {
		*a = arena{}
	}
}
