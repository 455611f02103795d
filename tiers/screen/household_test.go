package screen_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// slots fills the {names} in a template. The vault and the chatter share people,
// places and subjects, as they would in a real household.
var slots = map[string]string{
	"who":     "Anna|Ben|Grandma|Priya|the plumber|José|Mei|your brother|the twins|Dr Okafor|our neighbour|Zoë",
	"first":   "Anna|Ben|Priya|José|Mei|Zoë|Tom|Fatima|Henrik|Ruth",
	"last":    "Okafor|Lindqvist|Marsh|Nguyen|Castellano|Whitby|Rahman|Dubois",
	"day":     "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday|tomorrow|next week|the 3rd",
	"place":   "school|the bank|the clinic|the station|the pharmacy|the office|the library|the café|the savannah exhibit",
	"thing":   "passport|car keys|prescription|insurance letter|spare charger|tax form|birthday cake|blue folder|alarm battery",
	"food":    "milk|eggs|peanut butter|decaf coffee|cabbage|rye bread|crème fraîche|beef|oat biscuits|shellfish",
	"chore":   "feed the cat|change the wifi password|pay the mortgage|water the beans|book the dentist|defrost the freezer",
	"feeling": "tired|delighted|worried|a bit late|under the weather|ready",
	"street":  "Mill Road|Orchard Close|Station Street|Heron Lane|Church Walk",
	"drug":    "sertraline|metformin|lisinopril|levothyroxine|warfarin",
	"illness": "type 2 diabetes|coeliac disease|atrial fibrillation|a peanut allergy|postnatal depression",
	"word":    "maple|otter|velvet|copper|harbour|biscuit|lantern|thistle",
}

var (
	facts = []string{
		"{first} {last}",
		"## {street}, Cambridge CB# #QT",
		"+44 7700 900###",
		"###-##-####",
		"X#######",
		"4929 #### #### ####",
		"GB## NWBK 6016 13## #### ##",
		"{word}-{word}-##!",
		"{word}###",
		"####",
		"######",
		"19##-0#-1#",
		"£##,###",
		"{drug} ## mg daily",
		"{first} has {illness}",
		"{word}.{last}@example.org",
		"The spare key is under the {word} pot behind ## {street}.",
		"Policy HM########, renews in March",
		"{first} was told about {illness} at {place} last spring. Nobody else in the family knows yet. " +
			"Thank you very much. The next appointment is on {day}, and until then it is {drug} twice a day.",
		"If anything happens to me, the house at ## {street} goes to {first} {last}.\nSee you soon.\nSavings: #########",
	}
	chatter = []string{
		"Can {who} pick up {food} and {food} on {day}?",
		"{who} left the {thing} at {place}.",
		"Please {chore} before {day}. Thank you very much.",
		"I'm {feeling}, so I'll {chore} after #:30.",
		"Dinner is at # pm; {who} is bringing {food}.",
		"The {thing} cost £##.99, which seems a lot.",
		"Is {day} at 1#:15 any good for {place}?",
		"Remind {who} to {chore} and to {chore}.",
		"We need # packs of {food} and ### g of {food}.",
		"{who} says the bus to {place} is ## minutes late.",
		"The next appointment is at {place}. See you soon.",
		"Has anyone seen the spare key or the {thing}?",
		"Order A#####B ships on 2027-0#-2#.",
		"Photos: https://example.org/album/{word}?page=#&q={word}%20tree",
		`{"task":"{chore}","due":"{day}","note":"ask {who}\nfirst"}`,
		"Nobody else is {feeling}, so {who} will {chore}.",
		"If anything happens, ring {who} from {place}.",
		"{who} has a bad cold, and a faded {word} scarf.",
		"明天下午#点在学校门口见, {first}.",
		"Ich hole {who} um # Uhr ab 🙂",
		"The family calendar says {day}: {place}, then {place}.",
	}
	slot = regexp.MustCompile(`\{[a-z]+\}|#`)
)

// generate returns n different texts, made from each template in turn.
func generate(templates []string, n int) (texts []string) {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(name string) string {
		if name == "#" {
			return fmt.Sprint(1 + random.IntN(9))
		}
		choices := strings.Split(slots[strings.Trim(name, "{}")], "|")
		return choices[random.IntN(len(choices))]
	}
	seen := map[string]bool{}
	for i := 0; len(texts) < n; i++ {
		if text := slot.ReplaceAllStringFunc(templates[i%len(templates)], fill); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

// prose returns so many bytes of ordinary sentences.
func prose(size int) string { return strings.Join(generate(chatter, size/30), " ")[:size] }

func TestHoldsNoOrdinarySentence(t *testing.T) {
	vault := generate(facts, 200)
	x := nameless(vault...)
	sentences := generate(chatter, 5000)
	for _, sentence := range sentences {
		for _, i := range x.found(sentence) {
			t.Errorf("%q was held for %q", sentence, vault[i])
		}
	}
	for i, fact := range vault {
		if text := sentences[i] + " " + fact + " " + sentences[i+1]; !slices.Contains(x.found(text), i) {
			t.Errorf("missed %q in %q", fact, text)
		}
	}
}
