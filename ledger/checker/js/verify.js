// The order of the checks. Start reading here.
//
// Nothing in a bundle is believed until `signature` has passed. A check runs only if those that it rests on found no
// fault, and a check that did not run is never shown as passed.

/** What the checker leaves to `ledger verify`, by the event type that brings it up. */
const NOT_CHECKED_BY_TYPE = {
  "run.closed": "A run's statistics other than its totals, and its lineage.",
  "index.committed": "The digests that spare a reader of the database a full scan. No score here rests on them.",
  "judge.calibrated": "The figures of calibrations.",
  "sample.drawn": "Which items a sample drew.",
  "timestamp.recorded": "Timestamps.",
  "item.erased": "Whether erasures kept to holds and retention periods.",
  "benchmark.approved": "Whether a run kept to the newest approval, was the first under it, and met its conditions.",
};

function listWhatIsNotChecked({ log, seal }, report) {
  report.notChecked.add("Whether the judge was right, and whether its provider really sent these replies.");
  report.notChecked.add("Whether this log extends an earlier checkpoint, and what has happened since the export.");
  report.notChecked.add(
    "The report, and the other columns of the two tables. They are signed, and not computed again.",
  );
  report.notChecked.add("Some rules between runs, such as that a re-score takes each item once.");
  if (!seal.isWhole) {
    report.notChecked.add("That nothing was left out. Only the whole ledger can confirm the owner's signed count.");
  }
  for (const [type, what] of Object.entries(NOT_CHECKED_BY_TYPE)) {
    if (log.ofType(type).length > 0) report.notChecked.add(what);
  }
}

/** Check a bundle's files. `key` and `adminKey` are parsed verifier keys, or null. */
async function verifyBundle(files, { key, adminKey, acceptedForks }) {
  const report = new Report();
  const bundle = { files };
  if (!key) report.unverified.add("You gave no key, so anyone could have made this bundle.");

  await report.attempt("signature", null, async () => (bundle.seal = await readSeal(files, report)));
  if (!bundle.seal) return report;
  if (!(await report.run("chain", async () => (bundle.log = await readLog(files, report))))) return report;
  const { log, seal } = bundle;
  if (log.at(0).data.format !== 1) {
    report.unverified.add("The ledger is of a later format than this checker knows.");
    return report;
  }
  if (!(await report.run("signature", () => checkSignatures(bundle, key, report)))) return report;
  await report.run("history", () => checkForks(bundle, acceptedForks, report));
  if (files.has("cosignatures.txt")) await report.run("history", () => checkCosignatures(bundle, report));
  listWhatIsNotChecked(bundle, report);

  // A later type only adds to the rules. A later version of a known type may change what the other events mean.
  if (log.events.some((event) => !event.isKnown && KNOWN_TYPES.has(event.type))) return report;
  if (!(await report.run("attachments", () => checkAttachments(bundle, report)))) return report;
  const isInOrder = await report.run("sequence", () => {
    bundle.items = readItems(bundle);
    return checkSequence(bundle, report);
  });
  if (!isInOrder) return report;
  await report.run("authority", () => checkAuthority(bundle, adminKey, acceptedForks, report));
  await report.run("sequence", () => checkAbandonments(bundle));
  await report.run("recompute", () => recompute(bundle, report));
  await report.run("projections", () => checkTables(bundle));

  report.exported = seal.event;
  report.subject = seal.subject?.subject ?? null;
  report.items = [...bundle.items.values()].filter((item) => item.isSelected && KNOWN_ENGINES.includes(item.engine));
  return report;
}
