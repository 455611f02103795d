package main

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
)

// absentWord is in no text.
const absentWord = "xylophone"

var words = strings.Fields(`
	the a an and or but if when after before until because so that this those is are was will would can
	could should has have had not to of in on at for with from about by we you they she he it our your
	their please thanks sorry maybe already still again only also early late free busy ready home away
	Monday Tuesday Wednesday Thursday Friday Saturday Sunday morning afternoon evening tonight tomorrow
	week month March June October seven eight nine half past quarter noon 10:30 15 42 2nd dinner lunch
	school dentist plumber meeting train flight ticket parcel invoice budget garden kitchen groceries
	birthday holiday weekend appointment calendar reminder neighbour children practice library station
	insurance delivery boiler recipe booking table car keys book move cancel confirm collect bring ask
	check pay order call remind arrive leave finish prefer suggest agree change send need want think
	works suits starts ends costs moved booked paid ordered delayed confirmed. today. then. instead,
	possible? there. first, yet? done. later, enough. Alice Bob Maria Kenji Priya Tom`)

// A corpus is texts of one size, made ahead so that the load does not pay for
// them. It is the same in every run, and safe for concurrent use.
type corpus struct {
	texts []string
	taken atomic.Int64
}

func newCorpus(size int) *corpus {
	const bytes, most = 4 << 20, 16_384
	random := rand.New(rand.NewPCG(1, 2))
	c := &corpus{texts: make([]string, min(bytes/size, most))}
	for i := range c.texts {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		c.texts[i] = text.String()[:size-1] + "."
	}
	return c
}

// take returns the next n texts, starting over when they run out.
func (c *corpus) take(n int) []string {
	first := int(c.taken.Add(int64(n))) - n
	texts := make([]string, n)
	for i := range texts {
		texts[i] = c.texts[(first+i)%len(c.texts)]
	}
	return texts
}
