// The check `attachments`: each text is the one that its event commits to, or is erased on the record.

const ATTACHED_TYPES = new Set(
  `ledger.forked rubric.registered policy.registered rubric.reviewed run.opened run.closed judge.calibrated
  judge.responded score.contested score.overridden contest.refused override.dropped hold.placed hold.released
  retention.set timestamp.recorded decision.voided run.abandoned`.split(/\s+/),
);
/** A partial bundle may have these events without their attachments. */
const WITHHELD_TYPES = new Set(["run.opened", "judge.calibrated", "ledger.forked", "decision.voided"]);
const FIELD_SEPARATOR = 0x1e;

function commitment(salt, content) {
  ensure(salt.length === 64, "A salt is not of 32 bytes.");
  return sha256Hex("scoreledger attachment v1", [0], fromHex(salt), content);
}

/** Return an item's text, with its other fields put into its metadata. */
async function readItemText(event, textBytes, fields, isWhole) {
  const text = JSON.parse(fromUtf8(textBytes));
  const sealed = text.sealed ?? [];
  ensure(sealed.length > 0 === event.data.other_fields, "It is wrong about having other fields.");
  const metadata = new Map(Object.entries(text.metadata ?? {}));
  for (const field of fields) {
    ensure(sealed.includes(await sha256Hex(field)), "One of its other fields was changed or added.");
    const [, name, value] = JSON.parse(fromUtf8(field));
    ensure(!metadata.has(name), "It has a field twice.");
    metadata.set(name, value);
  }
  ensure(!isWhole || fields.length === sealed.length, "One of its other fields is missing.");
  return { ...text, metadata };
}

/** Check an attachment, and give the event its `bytes`, `salt` and parsed `content`. */
async function attach(event, row, isWhole) {
  ensure(event.attachment !== null && !event.isErased, "It has a text, and should have none.");
  let bytes = "text" in row ? utf8(row.text) : fromBase64(row.base64);
  let fields = [];
  if (event.data.other_fields) [bytes, ...fields] = splitBytes(bytes, FIELD_SEPARATOR);
  ensure((await commitment(row.salt, bytes)) === event.attachment, "Its text was changed.");
  if (!event.isKnown || event.type === "timestamp.recorded") return;
  event.bytes = bytes;
  event.salt = fromHex(row.salt);
  if (event.type === "item.submitted") event.content = await readItemText(event, bytes, fields, isWhole);
  else event.content = JSON.parse(fromUtf8(bytes));
}

/** A partial bundle lacks the `item.erased` of an item that it only cites. The items of one text are erased together. */
function findErasedItems(log, isWhole) {
  const erased = new Set(log.ofType("item.erased").map((event) => event.item));
  if (isWhole) return erased;
  const submissions = log.ofType("item.submitted");
  const originOf = ({ seq, data }) => data.cites?.origin ?? seq;
  const known = submissions.filter(({ seq, data }) => erased.has(seq) || data.cites?.erased);
  const erasedOrigins = new Set(known.map(originOf));
  return new Set(submissions.filter((event) => erasedOrigins.has(originOf(event))).map((event) => event.seq));
}

async function checkAttachments({ files, log, seal }, report) {
  const rows = new Map();
  for (const row of jsonLinesOf(files.get("data/attachments.jsonl"))) {
    ensure(log.at(row.seq) && !rows.has(row.seq), `Attachment ${row.seq} has no event, or is there twice.`);
    rows.set(row.seq, row);
  }
  const erasedItems = findErasedItems(log, seal.isWhole);
  const erasedEvents = new Set(log.ofType("attachment.erased").map((event) => event.data.event));

  for (const event of log.events) {
    event.isErased = erasedItems.has(event.item) || erasedEvents.has(event.seq);
    await report.attempt("attachments", event.seq, async () => {
      const holdsText = event.type === "item.submitted" && !event.data.cites;
      ensure(event.attachment !== null || !(holdsText || ATTACHED_TYPES.has(event.type)), "It commits to no text.");
      if (rows.has(event.seq)) return attach(event, rows.get(event.seq), seal.isWhole);
      const mayBeAbsent = event.isErased || (!seal.isWhole && (WITHHELD_TYPES.has(event.type) || !event.isKnown));
      ensure(event.attachment === null || mayBeAbsent, "Its text is missing, and no erasure is recorded.");
    });
  }
}
