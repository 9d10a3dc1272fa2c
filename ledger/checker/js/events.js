// The check `chain`: reading the events, and the tree over them.

/** The types whose rules the checker knows. It knows version 1 of each. */
const KNOWN_TYPES = new Set(
  `ledger.created key.rotated ledger.forked rubric.registered policy.registered rubric.reviewed run.opened run.closed
  sample.drawn judge.calibrated item.submitted judge.requested judge.responded reply.validated deduction.proposed
  checks.evaluated gate.decided score.finalized score.withheld score.contested score.overridden contest.refused
  override.dropped hold.placed item.held hold.released retention.set erasure.opened item.erased attachment.erased
  export.created timestamp.recorded person.added person.removed reviewers.required roster.reset decision.signed
  decision.confirmed decision.voided witness.added witness.removed benchmark.approved item.rated
  index.committed run.abandoned`.split(/\s+/),
);

/** The types of which it knows version 2 as well, with what the added fields hold in version 1. */
const VERSION_2 = {
  "rubric.registered": { least_engine: 1, salted: false },
  "run.opened": { panel: [], approval: null },
  "item.submitted": { conversation: false, unseen: false, other_fields: false, findings: null, members: [] },
  "deduction.proposed": { folded: false },
  "score.finalized": { passed_on_dropped: false, split: false },
  "score.withheld": {},
  "contest.refused": { supersedes: false },
  "judge.calibrated": {},
  "export.created": { roster_events: 0 },
};

/** Return an event whose `data` is read as version 2, and whose `stored` is that data as it was signed. */
async function parseEvent(bytes, report) {
  ensure(bytes.length <= 65535, "An event is too long.");
  const text = fromUtf8(bytes);
  const fields = JSON.parse(text);
  ensure(fitsSchema(fields, ENVELOPE) && canonical(fields) === text, "An event is malformed, or not canonical.");
  const { type, v, seq, data } = fields;
  const schemas = FIELD_SCHEMAS.get(`${type} ${v}`);
  const isKnown = Boolean(schemas) && KNOWN_TYPES.has(type) && v <= (type in VERSION_2 ? 2 : 1);
  if (isKnown) {
    for (const [name, schema] of Object.entries(schemas)) {
      ensure(fitsSchema(fields[name], schema), `The ${name} of event ${seq} does not fit its type.`);
    }
  } else {
    report.unverified.add(`This checker does not know version ${v} of the event type ${type}.`);
  }
  return { ...fields, data: { ...VERSION_2[type], ...data }, stored: data, isKnown, hash: await leafHash(bytes) };
}

/** The bundle's events. Later checks add fields such as `content`, `isErased` and `isUnauthorised` to them. */
class Log {
  events = [];
  tree = new Tree();
  #bySeq = new Map();

  add(event) {
    ensure(event.seq > (this.events.at(-1)?.seq ?? -1), `Event ${event.seq} is out of order.`);
    this.events.push(event);
    this.#bySeq.set(event.seq, event);
    this.tree.add(event.seq, 1, event.hash);
  }

  at(seq) {
    return this.#bySeq.get(seq);
  }

  ofType(...types) {
    return this.events.filter((event) => event.isKnown && types.includes(event.type));
  }

  /** Return the event that `citing` names, which must be earlier and of this type. */
  cited(citing, seq, type) {
    ensure(seq < citing.seq && this.at(seq)?.type === type, `Event ${seq} is not an earlier ${type}.`);
    return this.at(seq);
  }
}

async function readLog(files, report) {
  const log = new Log();
  for (const line of linesOf(files.get("data/events.jsonl"))) {
    const event = await parseEvent(line, report);
    const previous = event.seq === 0 ? "0".repeat(64) : log.at(event.seq - 1)?.hash;
    ensure(!previous || event.prev === previous, `Event ${event.seq} does not follow the one before it.`);
    ensure((event.seq === 0) === (event.type === "ledger.created"), "Only event 0 creates the ledger.");
    log.add(event);
  }
  ensure(log.at(0)?.isKnown, "The first event is missing.");
  for (const { level, position, hash } of jsonLinesOf(files.get("data/subtrees.jsonl"))) {
    ensure(Number.isInteger(level) && level >= 0 && Number.isInteger(position), "A subtree is malformed.");
    log.tree.add(position * 2 ** level, 2 ** level, hash);
  }
  log.size = log.tree.size();
  return log;
}
