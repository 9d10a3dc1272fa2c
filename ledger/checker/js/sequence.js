// The check `sequence`: the legal order of an item's events, what it may cite, and the counts of runs and the export.

const EVENT_LETTERS = {
  "item.submitted": "S",
  "judge.requested": "Q",
  "judge.responded": "R",
  "reply.validated": "V",
  "deduction.proposed": "D",
  "checks.evaluated": "C",
  "gate.decided": "G",
  "score.finalized": "O",
  "score.withheld": "O",
  "score.contested": "A",
  "score.overridden": "A",
  "contest.refused": "A",
  "decision.confirmed": "A",
  "item.rated": "A",
  "item.erased": "E",
};
const JUDGING_ORDER = /^S(Q(R(VD*)?)?)*(C?G*OA*E?)?$/;
const REREADING_ORDER = /^S(VD*)*(C?G*OA*E?)?$/;

function checkGrammar(item) {
  const letters = item.events.map((event) => EVENT_LETTERS[event.type] ?? "").join("");
  const order = item.data.findings === "own" ? REREADING_ORDER : JUDGING_ORDER;
  ensure(order.test(letters), "Its events are not in a legal order.");
}

function checkRequests(item) {
  let request = null;
  let replies = 0;
  let isOver = !item.needsReview || item.judged !== item || item.members.length > 0;
  for (const event of item.events) {
    if (event.type === "judge.requested") {
      ensure(!isOver, "The judge was asked when it should not have been.");
      ensure(event.data.attempt === replies + 1 && replies < item.policy.attempts, "An attempt is miscounted.");
      request = event;
    } else if (event.type === "judge.responded") {
      ensure(event.data.request === request.seq, "A response does not answer the latest request.");
      if (REPLY_RESULTS.includes(event.data.result)) replies++;
      isOver ||= event.data.result === "too_long";
    } else if (event.type === "reply.validated") {
      isOver ||= typeof event.data.result === "object";
    }
  }
}

/** Check that the replies were read in order, up to the first valid one, and that its deductions follow. */
function checkReadings(item) {
  if (item.reader !== item) return;
  const readings = item.ofType("reply.validated");
  const replies = item.judged.replies.map((event) => event.seq);
  const read = readings.map((event) => event.data.reply);
  const stopsEarly = item.judged !== item && (item.findings || !item.needsReview);
  ensure(same(read, stopsEarly ? replies.slice(0, read.length) : replies), "A reply was not read in its turn.");
  ensure(
    readings.slice(0, -1).every((event) => isText(event.data.result)),
    "A valid reply was passed over.",
  );
  const proposed = item.ofType("deduction.proposed");
  const followsLastReading = proposed.every((event) => event.seq > readings.at(-1).seq);
  const announced = item.findings?.result.deductions ?? 0;
  ensure(followsLastReading && proposed.length === announced, "Its deductions are not those that its reply announces.");
}

function wasAskedEnough({ judged }) {
  if (judged.findings || judged.policy?.provider === "recorded") return true;
  const isTooLong = judged.ofType("judge.responded").some((event) => event.data.result === "too_long");
  return isTooLong || judged.replies.length === judged.policy?.attempts;
}

/** Check that findings which were read for `source` hold for `item`. */
function checkSharedFindings(item, source) {
  const readsAlike = item.engine === source.engine && item.terms.exact_quotes === source.terms.exact_quotes;
  ensure(readsAlike, "It takes over findings that were read under other rules.");
}

function checkCitation(item, items) {
  const { cites, findings } = item.data;
  ensure(findings === null || item.judged !== item, "It reads replies anew, and cites none.");
  if (!cites) return;
  ensure(item.origin.origin === item.origin, "Its origin holds no text.");
  for (const other of [item.judged, item.reader, ...item.members, items.get(cites.item) ?? item]) {
    ensure(other.origin === item.origin, "It cites an item with another text.");
  }
  for (const fact of ["model", "truncated", "generation_failed", "conversation", "unseen"]) {
    ensure(item.data[fact] === item.origin.data[fact], `Its ${fact} is not that of the item that it cites.`);
  }
  ensure(item.data.conversation || item.data.empty === item.origin.data.empty, "It is wrong about being empty.");
  const isErased = cites.erased || item.submitted.isErased;
  ensure(isErased === item.origin.submitted.isErased, "It is not erased exactly when its origin is.");
  if (item.judged === item) return;
  ensure(item.judged.judged === item.judged && item.reader.judged === item.judged, "It cites the wrong replies.");
  ensure(item.policy?.checksum === item.judged.policy?.checksum, "It takes over the replies of another judge.");
  checkSharedFindings(item, item.reader);
}

function checkMembers(item) {
  const { panel } = item.run.data;
  const expected = panel.includes(item.run.seq) ? [] : panel;
  ensure(
    same(
      item.members.map((member) => member.run.seq),
      expected,
    ),
    "Its members are not those of its panel.",
  );
  for (const member of item.members) {
    ensure(member.origin === item.origin && member.judged === member, "A member's item is of another text or run.");
    if (item.needsReview && !item.isWithheldAsErased) checkSharedFindings(item, member);
  }
}

function checkItemOrder(item, items) {
  checkGrammar(item);
  checkRequests(item);
  checkReadings(item);
  checkCitation(item, items);
  checkMembers(item);
  if (item.isWithheldAsErased) {
    ensure(item.text === null, "It is withheld as erased, and is not erased.");
  } else if (item.outcome && item.needsReview) {
    ensure(item.judges.every(wasAskedEnough), "It has an outcome, and the judge still had attempts.");
  }
}

/** Check a run of which the bundle has every item. */
function checkRunOrder(opened, closings, items) {
  const planned = opened.data.items;
  ensure(planned === null || items.length <= planned, "The run has more items than it announced.");
  ensure(closings.length <= 1, "The run is closed twice.");
  for (const closed of closings) {
    ensure(planned === null || items.length === planned, "The run is closed with fewer items than it announced.");
    ensure(
      items.every((item) => item.outcome?.seq < closed.seq),
      "The run is closed before an item's outcome.",
    );
  }
}

/** Return each run of which the bundle has every item. */
function wholeRuns({ log, seal, items }) {
  const itemsByRun = Map.groupBy(items.values(), (item) => item.run.seq);
  const closingsByRun = Map.groupBy(log.ofType("run.closed"), (event) => event.run);
  return log
    .ofType("run.opened")
    .filter(({ seq }) => seal.isWhole || seq === seal.event.data.run)
    .map((opened) => ({
      opened,
      closings: closingsByRun.get(opened.seq) ?? [],
      items: itemsByRun.get(opened.seq) ?? [],
    }));
}

/** Check that nothing follows a run's abandonment. Call it after `authority`, since only an authorised one counts. */
function checkAbandonments({ log }) {
  const abandoned = new Set();
  const barred = ["item.submitted", "judge.requested", "run.closed", "run.abandoned"];
  const closed = new Set(log.ofType("run.closed").map((event) => event.run));
  for (const event of log.events.filter((each) => barred.includes(each.type) && !each.isUnauthorised)) {
    ensure(!abandoned.has(event.run), `Event ${event.seq} comes after its run was abandoned.`);
    if (event.type !== "run.abandoned") continue;
    log.cited(event, event.run, "run.opened");
    ensure(!closed.has(event.run), `The run ${event.run} is both closed and abandoned.`);
    abandoned.add(event.run);
  }
}

function checkExportCounts({ seal, items }) {
  const selected = [...items.values()].filter((item) => item.isSelected);
  const events = selected.flatMap((item) => item.events).filter((event) => event.type !== "item.held");
  const { data } = seal.event;
  ensure(selected.length === data.items, "The bundle does not have the items that its export counts.");
  ensure(events.length === data.item_events, "The bundle does not have the events that its export counts.");
}

async function checkSequence(bundle, report) {
  const { log, items } = bundle;
  for (const item of items.values()) await report.attempt("sequence", item.seq, () => checkItemOrder(item, items));
  for (const { opened, closings, items: own } of wholeRuns(bundle)) {
    await report.attempt("sequence", opened.seq, () => checkRunOrder(opened, closings, own));
  }
  for (const opened of log.ofType("run.opened").filter(({ data }) => data.approval !== null)) {
    const approval = log.cited(opened, opened.data.approval, "benchmark.approved").data;
    const matches = ["benchmark", "engine", "lineage"].every((name) => same(opened.data[name], approval[name]));
    ensure(matches, `The run ${opened.seq} does not match the approval that it cites.`);
  }
  const names = log.ofType("run.opened").map((event) => event.data.name);
  ensure(new Set(names).size === names.length, "A run's name is used twice.");
  for (const { data } of log.ofType("attachment.erased")) {
    const target = log.at(data.event);
    if (!target) continue;
    const isShared =
      target.type === "policy.registered" || (target.type === "rubric.registered" && !target.data.inline);
    ensure(target.item === null && !isShared, `The text of event ${data.event} may not be erased on its own.`);
  }
  checkExportCounts(bundle);
}
