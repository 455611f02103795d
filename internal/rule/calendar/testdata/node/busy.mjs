// Prints the busy times of an iCalendar file as ical.js reads it, unmerged.
// Usage: node busy.mjs FILE FROM TO LOCAL_ZONE [TZID=IANA_NAME]...
import { readFileSync } from "node:fs";
import ICAL from "ical.js";

const [file, from, to, local, ...pairs] = process.argv.slice(2);
const aliases = Object.fromEntries(pairs.map((pair) => pair.split("=")));
const calendar = new ICAL.Component(ICAL.parse(readFileSync(file, "utf8")));
const home = calendar.getFirstPropertyValue("x-wr-timezone") ?? local;

// ical.js has no zone database, and leaves a time floating unless the file
// defines its zone. Those are placed with the database that Node carries.
function instant(time, tzid) {
  if (!time.isDate && time.zone.tzid !== "floating") return time.toUnixTime() * 1000;
  const timeZone = time.isDate || !tzid ? home : (aliases[tzid] ?? tzid);
  const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  const offset = (at) => Date.parse(format.format(at).replace(" ", "T") + "Z") - at;
  const wall = Date.UTC(time.year, time.month - 1, time.day, time.hour, time.minute, time.second);
  return wall - offset(wall - offset(wall));
}

const spans = [];
function add({ component }, start, end) {
  const value = (name) => component.getFirstPropertyValue(name);
  if (value("transp") === "TRANSPARENT" || value("status") === "CANCELLED") return;
  if (value("x-microsoft-cdo-busystatus") === "FREE") return;
  const tzid = component.getFirstProperty("dtstart").getParameter("tzid");
  spans.push({
    Start: new Date(Math.max(instant(start, tzid), Date.parse(from))),
    End: new Date(Math.min(instant(end, tzid), Date.parse(to))),
  });
}

const all = calendar.getAllSubcomponents("vevent");
const uid = (component) => component.getFirstPropertyValue("uid");
for (const master of all.filter((c) => !c.hasProperty("recurrence-id"))) {
  const exceptions = all.filter((c) => c.hasProperty("recurrence-id") && uid(c) === uid(master));
  const event = new ICAL.Event(master, { exceptions });
  const starts = event.iterator();
  for (let next; (next = starts.next()) && next.year <= new Date(to).getUTCFullYear(); ) {
    const { item, startDate, endDate } = event.getOccurrenceDetails(next);
    add(item, startDate, endDate);
  }
}
console.log(JSON.stringify(spans));
