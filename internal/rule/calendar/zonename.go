package calendar

import (
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no database of their own

	ics "github.com/arran4/golang-ical"
)

// locations holds the zones loaded so far, by name.
var locations sync.Map

// ianaForm keeps out the names that mean this machine's own zone, and paths.
var ianaForm = regexp.MustCompile(`^[A-Z][\w+-]{1,20}(/[A-Za-z][\w+-]{0,20}){0,2}$`)

// ianaZone returns the zone of that name in the database, or nil.
func ianaZone(name string) *zone {
	if z, ok := locations.Load(name); ok {
		return z.(*zone)
	}
	if name == "Local" || !ianaForm.MatchString(name) {
		return nil
	}
	name = strings.Clone(name) // or the cache would keep the whole file alive
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	z, _ := locations.LoadOrStore(name, &zone{location: location})
	return z.(*zone)
}

// namedZone returns the zone that an exporter means by name, or nil.
func namedZone(name string) *zone {
	if len(name) > maxLabel {
		return nil
	}
	if strings.EqualFold(name, "UTC") || name == "Z" || name == "tzone://Microsoft/Utc" {
		return utc
	}
	if location := ics.WindowsTimezoneToIANA(name); location != nil {
		return ianaZone(location.String())
	}
	if parts := labelForm.FindStringSubmatch(name); parts != nil {
		return labelledZone(parts[1], parts[2])
	}
	// Some put a prefix first, as in /mozilla.org/20050126_1/Europe/Berlin.
	steps := strings.Split(name, "/")
	for i := max(0, len(steps)-3); i < len(steps); i++ {
		if z := ianaZone(strings.Join(steps[i:], "/")); z != nil {
			return z
		}
	}
	return nil
}

// labelForm matches what Windows shows for a zone, such as
// "(UTC+10:00) Canberra, Melbourne, Sydney", which Outlook also uses as TZID.
var labelForm = regexp.MustCompile(`^\((?:UTC|GMT)([+-][\d:.]+)?\) *(.+)$`)

// labelledZone finds a zone that the label names and that has its offset.
func labelledZone(offsetText, places string) *zone {
	offset, _ := parseOffset(offsetText)
	fits := func(z *zone) bool {
		return z != nil && min(z.offset(wallDate(2025, 1, 15)), z.offset(wallDate(2025, 7, 15))) == offset
	}
	// "Eastern Time (US & Canada)" is the label of "Eastern Standard Time".
	area := strings.TrimSuffix(strings.TrimSuffix(places, " (US & Canada)"), " (Canada)")
	if location := ics.WindowsTimezoneToIANA(strings.TrimSuffix(area, " Time") + " Standard Time"); location != nil {
		if z := ianaZone(location.String()); fits(z) {
			return z
		}
	}
	if area == "Coordinated Universal Time" && offset == 0 {
		return utc
	}
	cities := strings.FieldsFunc(places, func(r rune) bool { return r == ',' || r == ':' || r == '/' })
	for _, city := range cities[:min(len(cities), 6)] {
		city = strings.ReplaceAll(strings.TrimSpace(city), " ", "_")
		for _, region := range []string{"Europe/", "America/", "Asia/", "Australia/", "Africa/", "Pacific/", "US/"} {
			if z := ianaZone(region + city); fits(z) {
				return z
			}
		}
	}
	return nil
}
